import type { ReactElement } from "react";
import { COINBASE_CATALOG } from "../../src-core/system/public-catalog.ts";

export const ABOUT_CATALOGS =
  "Purser downloads the list once a day and searches it on this computer, so nobody learns what your agents look for. Anyone can list a service, and your limits still apply.";

/** Adds Coinbase's catalog to a list or takes it out, and leaves the others alone. */
export function CatalogSwitch({
  catalogs,
  onChange,
}: {
  catalogs: string[];
  onChange(catalogs: string[]): void;
}): ReactElement {
  const others = catalogs.filter((url) => url !== COINBASE_CATALOG);
  return (
    <label className="check">
      <input
        type="checkbox"
        checked={others.length < catalogs.length}
        onChange={({ target }) => onChange(target.checked ? [...others, COINBASE_CATALOG] : others)}
      />
      Let agents search Coinbase's public catalog of paid services
    </label>
  );
}

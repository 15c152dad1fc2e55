import type { ReactElement } from "react";
import { PUBLIC_CATALOGS } from "../../src-core/system/public-catalog.ts";
import { type Binding, Check } from "./parts.tsx";

/** Adds each public catalog to a list or takes it out, and leaves the others alone. */
export function CatalogSwitch({ value: catalogs, onChange }: Binding<string[]>): ReactElement[] {
  return PUBLIC_CATALOGS.map(({ name, url }) => (
    <Check
      key={url}
      label={`Let agents search ${name} of paid services`}
      value={catalogs.includes(url)}
      onChange={(isOn) => onChange(isOn ? [...catalogs, url] : catalogs.filter((one) => one !== url))}
    />
  ));
}

import type { ReactElement } from "react";
import { COINBASE_CATALOG } from "../../../src-core/system/public-catalog.ts";
import { ABOUT_CATALOGS, CatalogSwitch } from "../../shared/CatalogSwitch.tsx";
import { Card, Field } from "../../shared/parts.tsx";
import type { SectionProps } from "./sections.tsx";

export function CatalogsSection({ draft: { catalogs }, change }: SectionProps): ReactElement {
  return (
    <Card title="Finding services" hint={`A catalog lists what agents can buy. ${ABOUT_CATALOGS}`}>
      <CatalogSwitch
        catalogs={catalogs.coinbase ? [COINBASE_CATALOG] : []}
        onChange={(chosen) => change({ catalogs: { ...catalogs, coinbase: chosen.length > 0 } })}
      />
      <div className="row end">
        <Field
          kind="lines"
          label="Other catalogs"
          placeholder="https://catalog.example.com"
          value={catalogs.others}
          onChange={(others) => change({ catalogs: { ...catalogs, others } })}
        />
      </div>
    </Card>
  );
}

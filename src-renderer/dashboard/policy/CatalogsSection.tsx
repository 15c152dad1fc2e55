import type { ReactElement } from "react";
import { ABOUT_CATALOGS } from "../../../src-core/system/public-catalog.ts";
import { CatalogSwitch } from "../../shared/CatalogSwitch.tsx";
import { binder, Card, Field } from "../../shared/parts.tsx";
import type { SectionProps } from "./sections.tsx";

export function CatalogsSection({ draft: { catalogs }, change }: SectionProps): ReactElement {
  const bind = binder(catalogs, (changes) => change({ catalogs: { ...catalogs, ...changes } }));
  return (
    <Card title="Finding services" hint={`A catalog lists what agents can buy. ${ABOUT_CATALOGS}`}>
      <CatalogSwitch {...bind("public")} />
      <div className="row end">
        <Field kind="lines" label="Other catalogs" placeholder="https://catalog.example.com" {...bind("others")} />
      </div>
    </Card>
  );
}

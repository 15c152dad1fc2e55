/** For receipts and payments. Ids that grow with time land at the end of each index, where random ones would each rewrite a page. */
export { v7 as newId } from "uuid";

declare module "*.css";

interface Window {
  purser: import("../src-main/bridge.ts").Bridge;
}

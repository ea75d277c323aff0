import "../../styles/screens.css";

export * from "./controls";
export * from "./FileEditor";
export * from "./format";

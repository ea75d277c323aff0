import { render } from "preact";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/ui.css";
import "./styles/shell.css";
import { App } from "./shell/App";
import { applyTheme } from "./shell/theme";

applyTheme();
render(<App />, document.getElementById("app") ?? document.body);

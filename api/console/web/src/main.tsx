import { render } from "preact";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/ui.css";
import "./styles/shell.css";
import { takeKey } from "./api/key";
import { App } from "./shell/App";
import { applyTheme } from "./shell/theme";

applyTheme();
void takeKey().then((staying) => staying && render(<App />, document.getElementById("app") ?? document.body));

import hooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

export default typescript.config({ ignores: ["src/api/schema.d.ts"] }, typescript.configs.strict, {
  plugins: { hooks },
  rules: {
    "hooks/rules-of-hooks": "error",
    "no-restricted-syntax": [
      "error",
      {
        selector: ":matches(JSXIdentifier, Identifier)[name=/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/]",
        message: "Text is never HTML. Build elements instead.",
      },
    ],
  },
});

// Each snippet sends the page's own body as text, with nothing to install.
// It is told whether a key is needed, and never the key.

export const snippets = { curl, python, javascript };

const keyVariable = "GAVEL_API_KEY";

const lines = (...parts) => parts.filter((part) => part !== false).join("\n") + "\n";

// A quoted here-document expands nothing, and no line of JSON can be its end mark.
function curl({ url, body, withKey }) {
  return lines(
    `curl -sS --fail-with-body '${url.replaceAll("'", "'\\''")}' \\`,
    withKey && `  -H "Authorization: Bearer $${keyVariable}" \\`,
    "  -H 'Content-Type: application/json' \\",
    "  --data-binary @- <<'JSON'",
    body,
    "JSON",
  );
}

function python({ url, body, withKey }) {
  return lines(
    "import json",
    withKey && "import os",
    "from urllib.error import HTTPError",
    "from urllib.request import Request, urlopen",
    "",
    `body = '''${body.replaceAll("\\", "\\\\").replaceAll("'''", "\\'\\'\\'")}'''`,
    "",
    'headers = {"Content-Type": "application/json"}',
    withKey && `headers["Authorization"] = "Bearer " + os.environ["${keyVariable}"]`,
    `request = Request(${JSON.stringify(url)}, body.encode(), headers)`,
    "try:",
    "    with urlopen(request) as response:",
    "        reply = json.load(response)",
    "except HTTPError as error:",
    '    raise SystemExit(f"{error.code}: {error.read().decode()}") from None',
    "print(json.dumps(reply, indent=2))",
  );
}

function javascript({ url, body, withKey }) {
  return lines(
    "// Save as ask.mjs, and run: node ask.mjs",
    `const body = \`${body.replace(/\\|`|\$\{/g, "\\$&")}\`;`,
    "",
    `const response = await fetch(${JSON.stringify(url)}, {`,
    '  method: "POST",',
    "  headers: {",
    '    "Content-Type": "application/json",',
    withKey && `    Authorization: \`Bearer \${process.env.${keyVariable}}\`,`,
    "  },",
    "  body,",
    "});",
    "if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);",
    "console.log(JSON.stringify(await response.json(), null, 2));",
  );
}

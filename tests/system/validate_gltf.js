// Prints, as JSON, the errors that the Khronos validator finds in each file.
const { readFile } = require("fs/promises");
const { dirname, join } = require("path");
const { validateBytes } = require("gltf-validator");

async function errorsIn(file) {
  const externalResourceFunction = (uri) => readFile(join(dirname(file), decodeURIComponent(uri)));
  const report = await validateBytes(await readFile(file), { externalResourceFunction, ignoredIssues: ["UNUSED_OBJECT"] });
  return report.issues.messages.filter((message) => message.severity === 0).map((message) => message.code);
}

Promise.all(process.argv.slice(2).map(errorsIn)).then((errors) => console.log(JSON.stringify(errors)));

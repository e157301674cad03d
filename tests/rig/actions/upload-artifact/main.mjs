import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const { RIG_TOOLKIT, GITHUB_SERVER_URL, GITHUB_REPOSITORY, GITHUB_RUN_ID } = process.env;
const core = await import(`${RIG_TOOLKIT}/core/lib/core.js`);
const { default: client, ArtifactNotFoundError } = await import(
  `${RIG_TOOLKIT}/artifact/lib/artifact.js`
);

const isFolder = (path) => statSync(path).isDirectory();
const filesIn = (path) =>
  isFolder(path) ? readdirSync(path).flatMap((entry) => filesIn(join(path, entry))) : [path];

const name = core.getInput("name");
const paths = core.getMultilineInput("path").map((path) => resolve(path)).filter(existsSync);
const files = paths.flatMap(filesIn);

if (files.length === 0) {
  const say = { warn: core.warning, error: core.setFailed, ignore: core.info };
  say[core.getInput("if-no-files-found")](`No files were found for ${name}`);
} else {
  // Names in the archive start from the deepest folder that holds every path.
  let root = isFolder(paths[0]) ? paths[0] : dirname(paths[0]);
  while (!files.every((file) => file.startsWith(join(root, "/")))) root = dirname(root);

  if (core.getBooleanInput("overwrite")) {
    await client.deleteArtifact(name).catch((error) => {
      if (!(error instanceof ArtifactNotFoundError)) throw error;
    });
  }
  const retentionDays = Number(core.getInput("retention-days"));
  const { id } = await client.uploadArtifact(name, files, root, { retentionDays });
  const run = `${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}/actions/runs/${GITHUB_RUN_ID}`;
  core.setOutput("artifact-id", id);
  core.setOutput("artifact-url", `${run}/artifacts/${id}`);
}

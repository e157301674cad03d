import { resolve } from "node:path";

const { RIG_TOOLKIT } = process.env;
const core = await import(`${RIG_TOOLKIT}/core/lib/core.js`);
const { default: client } = await import(`${RIG_TOOLKIT}/artifact/lib/artifact.js`);

const path = resolve(core.getInput("path"));
const { artifact } = await client.getArtifact(core.getInput("name", { required: true }));
await client.downloadArtifact(artifact.id, { path });
core.setOutput("download-path", path);

// Usage: node server.js DATABASE_URL PORT WORKERS CERT_FILE KEY_FILE
import cluster from "node:cluster";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";

const [connectionString, port, workers, certFile, keyFile] = process.argv.slice(2);

if (cluster.isPrimary && workers > 1) {
  for (let i = 0; i < workers; i++) cluster.fork();
} else {
  const { postgraphile } = await import("postgraphile");
  const { makePgService } = await import("postgraphile/adaptors/pg");
  const { grafserv } = await import("postgraphile/grafserv/node");
  const { PostGraphileAmberPreset } = await import("postgraphile/presets/amber");

  const poolConfig = { max: Math.ceil(16 / workers), idleTimeoutMillis: 0 };
  const instance = postgraphile({
    extends: [PostGraphileAmberPreset],
    // The first would hide relations that have only partial indexes. Relay's ids are not needed.
    disablePlugins: ["PgIndexBehaviorsPlugin", "NodePlugin"],
    // Lists cost less than connections.
    schema: { defaultBehavior: "-connection +list" },
    pgServices: [makePgService({ connectionString, schemas: ["resource_store", "typed"], pubsub: false, poolConfig })],
    grafserv: { graphiql: false, websockets: false, watch: false, outputDataAsString: true },
  });
  const server = createServer({ cert: readFileSync(certFile), key: readFileSync(keyFile), keepAliveTimeout: 0 });
  await instance.createServ(grafserv).addTo(server);
  server.listen(Number(port), "127.0.0.1");
}

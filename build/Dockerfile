# Purser's core, commands and library. Build it from the clone's root, or with compose.yaml. See docs/reference/servers.md.

FROM node:24-bookworm-slim AS build
WORKDIR /purser
COPY .npmrc package.json package-lock.json ./
RUN --mount=type=cache,target=/root/.npm npm ci --ignore-scripts
COPY . .
RUN npm run build

# The packages that are not bundled, at the lockfile's versions. Their native parts come built.
FROM node:24-bookworm-slim AS packages
WORKDIR /purser
COPY .npmrc package.json package-lock.json ./
RUN --mount=type=cache,target=/root/.npm npm ci --ignore-scripts --omit=dev

FROM node:24-bookworm-slim
WORKDIR /usr/local/lib/node_modules/purser
COPY --from=packages /purser/node_modules node_modules
COPY --from=build /purser/dist dist
COPY package.json LICENSE ./
# A new volume takes its owner and mode from the folder that it covers. The group purser is for agents.
# The core replaces its policy by a rename, which a file that is mounted by itself refuses. So that is a link into a folder.
RUN ln -s "$PWD/dist/purser.cjs" /usr/local/bin/purser \
 && ln -s "$PWD/dist/purser-mcp.cjs" /usr/local/bin/purser-mcp \
 && groupadd --gid 4020 purser \
 && useradd --uid 4020 --gid purser --home-dir /srv/purser purser \
 && install -d -o purser -g purser -m 750 /srv/purser /srv/purser/agent /etc/purser/policy \
 && ln -s /etc/purser/policy/config.json /srv/purser/config.json
WORKDIR /
ENV PURSER_DATA_DIR=/srv/purser
USER 4020:4020
# A command that found no core would start one, so this asks over HTTP. A paused core is healthy, although it answers 503.
HEALTHCHECK --start-period=1m CMD ["node", "-e", "fetch('http://127.0.0.1:4020/healthz').then((answer) => answer.json()).then(({ store }) => process.exit(store === 'ready' ? 0 : 1))"]
CMD ["purser", "serve", "--http", "127.0.0.1:4020"]

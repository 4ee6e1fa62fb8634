# From the root of a clone: docker build --file deploy/Dockerfile --tag chancery .

FROM node:22-bookworm-slim AS build
WORKDIR /opt/chancery
COPY package.json package-lock.json .npmrc ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
COPY web web
COPY docs/runbook.md docs/
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:22-bookworm-slim
# Debian's packages to add, such as LibreOffice. The Noto fonts let a name in any script be drawn.
ARG PACKAGES=""
RUN apt-get update \
  && apt-get install --yes --no-install-recommends fonts-noto-core fonts-noto-cjk $PACKAGES \
  && rm -r /var/lib/apt/lists/*
WORKDIR /opt/chancery
COPY package.json LICENSE ./
COPY assets assets
COPY --from=build /opt/chancery/node_modules node_modules
COPY --from=build /opt/chancery/dist dist
RUN ln -s /opt/chancery/dist/cli/main.js /usr/local/bin/chancery \
  && install -d -o node -g node -m 0700 /var/lib/chancery

# The image's user "node", by number so that an orchestrator can tell that it is not root.
USER 1000:1000
ENV CHANCERY_DATA=/var/lib/chancery
# On this address, "serve" starts only once it is given tls or tlsProxy, and publicUrl.
ENV CHANCERY_HOST=0.0.0.0
VOLUME /var/lib/chancery
EXPOSE 8080
ENTRYPOINT ["chancery"]
CMD ["serve"]

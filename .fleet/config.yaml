# fleet's own fleet. Its containers have no engine, so the Docker tests are skipped there.
version: 1
setup: npm ci
checks: [npm run lint, CI= npm test]

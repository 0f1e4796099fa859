# One node, for docker-compose.yml. Add tools and agents here: see docs/configuration.md.
database: ${DATABASE_URL}
auth:
  secret: ${PARLEY_SECRET}
models:
  main: {base_url: "${OPENAI_BASE_URL}", api_key: "${OPENAI_API_KEY}", model: "${OPENAI_MODEL}"}
agents:
  assistant: {instructions: You are a helpful assistant.}

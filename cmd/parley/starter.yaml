# Parley's configuration. `parley check` tries it, and `parley serve` runs it.
# ${NAME} in a value reads the environment.

listen: 127.0.0.1:8080
database: parley.db # a SQLite path, relative to this file; or postgres://user:password@host/name

auth:
  # Signs tokens: see `parley token`. Whoever has it can be anyone, so keep this file private.
  secret: "FRESH_SECRET"
  # oidc: {issuer: https://id.example.com, audience: parley}

models:
  main:
    provider: openai # any Chat Completions server; or anthropic
    base_url: https://api.openai.com/v1 # for Ollama: http://127.0.0.1:11434/v1
    api_key: ${OPENAI_API_KEY}
    model: gpt-5-mini
    # context_tokens: 128000
    # price: {input: 0.25, output: 2} # USD for a million tokens

agents:
  assistant:
    model: main
    instructions: You are a helpful assistant.
    # tools: ["customer.*"]

# A tool is an HTTP endpoint that takes its input as JSON.
# tools:
#   customer.archive:
#     description: Archive customers by id.
#     url: http://127.0.0.1:9000/archive
#     input_schema: {type: object, properties: {ids: {type: array, items: {type: integer}}}, required: [ids]}
#     permission: crm.customer.archive
#     risk: destructive # read, write or destructive. All but a read wait for a person's approval.

# roles:
#   sales: ["crm.customer.*"]
# users:
#   ada: {name: Ada, roles: [sales]}

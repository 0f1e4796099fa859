# Each node of the cluster profile in docker-compose.yml. Only NODE differs between them.
database: ${DATABASE_URL}
auth:
  secret: ${PARLEY_SECRET}
models:
  main: {base_url: "${OPENAI_BASE_URL}", api_key: "${OPENAI_API_KEY}", model: "${OPENAI_MODEL}"}
agents:
  assistant: {instructions: You are a helpful assistant.}
cluster:
  etcd: ["${ETCD_URL}"]
  listen: ${NODE}:7400
  secret: ${CLUSTER_SECRET}

package connector

// WebhookPath is where a channel in webhook mode takes its platform's requests.
const WebhookPath = "/channels/{name}/events"

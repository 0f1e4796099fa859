package demo

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"
)

// firstModel asks a server such as Ollama or vLLM what it has.
func firstModel(ctx context.Context, baseURL, key string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(baseURL, "/")+"/models", nil)
	if err != nil {
		return "", err
	}
	if request.URL.Host == "api.openai.com" {
		return "gpt-5-mini", nil // its list begins with models that cannot chat
	}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var list struct{ Data []struct{ ID string } }
	if json.NewDecoder(response.Body).Decode(&list) != nil || len(list.Data) == 0 {
		return "", errors.New(response.Status + ", with no models")
	}
	return list.Data[0].ID, nil
}

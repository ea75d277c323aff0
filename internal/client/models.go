package client

import (
	"context"
	"net/http"
)

// ModelSetup is the models that the config names, and the providers that it may name.
type ModelSetup struct {
	Models    []ModelInUse    `json:"models"`
	Providers []ModelProvider `json:"providers"`
}

// ModelInUse is a model with a job. One that cannot be used has a Problem and no Name.
type ModelInUse struct {
	Role    string `json:"role" enum:"chat,fallback,judge"`
	Name    string `json:"name,omitempty"`
	Problem string `json:"problem,omitempty"`
	Warning string `json:"warning,omitempty" doc:"Set if the model has no price"`
}

// ModelProvider is a provider of the catalogue or of the config.
type ModelProvider struct {
	Name         string   `json:"name"`
	Dialect      string   `json:"dialect"`
	DefaultModel string   `json:"default_model,omitempty"`
	OtherNames   []string `json:"other_names,omitempty"`
	KeyVariables []string `json:"key_variables,omitempty"`
	SetUp        bool     `json:"set_up"`
}

// ModelTrial names the model to test.
type ModelTrial struct {
	Model string `json:"model,omitempty" maxLength:"1024" doc:"Leave it out to test every model in use."`
}

// ModelVerdict is how one test call went.
type ModelVerdict struct {
	Model      string `json:"model"`
	DurationMs int64  `json:"duration_ms"`
	Error      string `json:"error,omitempty"`
}

// Models describes the models and providers, without calling any.
func (c *Client) Models(ctx context.Context) (ModelSetup, error) {
	return Call[ModelSetup](ctx, c, Request{Method: http.MethodGet, Path: "/models"})
}

// TestModels makes one short call to each model. A model's failure is in its verdict, not an error.
func (c *Client) TestModels(ctx context.Context, trial ModelTrial) (List[ModelVerdict], error) {
	return callPatiently[List[ModelVerdict]](ctx, c, Request{Method: http.MethodPost, Path: "/models/test", Body: trial})
}

package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/accounts"
	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func (s *server) accountRoutes() {
	route(s, huma.Operation{OperationID: "list-accounts", Method: http.MethodGet, Path: "/accounts", Summary: "List the mail and calendar accounts, by name"}, s.listAccounts)
	route(s, huma.Operation{
		OperationID: "set-account", Method: http.MethodPut, Path: "/accounts/{name}", Summary: "Add or replace an account", SkipValidateBody: true,
		Description: `The body has the keys of an account in the config, as in {"address": "...", "password": "..."}. password, ics and oauth.client_secret go to the vault.`,
	}, s.setAccount)
	route(s, huma.Operation{OperationID: "remove-account", Method: http.MethodDelete, Path: "/accounts/{name}", Summary: "Turn an account off and delete its secrets"}, s.removeAccount)
	route(s, huma.Operation{OperationID: "test-account", Method: http.MethodPost, Path: "/accounts/{name}/test", Summary: "Sign in to each of an account's servers"}, s.testAccount)
	route(s, huma.Operation{OperationID: "begin-account-sign-in", Method: http.MethodPost, Path: "/accounts/{name}/sign-in", Summary: "Begin an OAuth sign-in"}, s.beginAccountSignIn)
	route(s, huma.Operation{
		OperationID: "finish-account-sign-in", Method: http.MethodPost, Path: "/accounts/{name}/sign-in/finish", Summary: "Finish an OAuth sign-in",
	}, s.finishAccountSignIn)
}

// AccountPath is exported because huma sets only exported fields.
type AccountPath struct {
	Name string `path:"name"`
}

func (s *server) listAccounts(_ context.Context, _ domain.Principal, in *struct{ Paging }) (none client.List[client.Account], err error) {
	skip, size, err := in.window()
	if err != nil {
		return none, err
	}
	all := s.Accounts.All()
	return listOf(windowPage(all[min(skip, len(all)):], skip, size), accounts.Account.Summary), nil
}

type setAccountInput struct {
	AccountPath
	RawBody []byte `contentType:"application/json"`
}

// setAccount reads its body by hand, because huma's validation would quote a password back.
func (s *server) setAccount(ctx context.Context, _ domain.Principal, in *setAccountInput) (client.Account, error) {
	var wanted client.NewAccount
	body := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(in.RawBody, []byte("\uFEFF"))))
	body.DisallowUnknownFields()
	if err := body.Decode(&wanted); err != nil {
		return client.Account{}, domain.Errorf(domain.Invalid, "The body must be JSON with the keys of an account: %s.", domain.Clip(err.Error(), 200))
	}
	// Otherwise the mail would go to whoever is given that name one day.
	if user := strings.ToLower(strings.TrimSpace(wanted.User)); user != "" {
		if _, err := s.Store.User(ctx, user); err != nil {
			return client.Account{}, err
		}
	}
	account, err := s.Accounts.Set(ctx, in.Name, wanted)
	if err != nil {
		return client.Account{}, err
	}
	return account.Summary(), nil
}

func (s *server) removeAccount(ctx context.Context, _ domain.Principal, in *AccountPath) (client.Account, error) {
	account, err := s.Accounts.Get(in.Name)
	if err != nil {
		return client.Account{}, err
	}
	return account.Summary(), account.Remove(ctx)
}

func (s *server) testAccount(ctx context.Context, _ domain.Principal, in *AccountPath) (client.AccountTest, error) {
	account, err := s.Accounts.Get(in.Name)
	if err != nil {
		return client.AccountTest{}, err
	}
	return account.Test(ctx), nil
}

func (s *server) beginAccountSignIn(ctx context.Context, _ domain.Principal, in *AccountPath) (client.AccountSignIn, error) {
	account, err := s.Accounts.Get(in.Name)
	if err != nil {
		return client.AccountSignIn{}, err
	}
	return account.BeginSignIn(ctx)
}

type finishAccountSignInInput struct {
	AccountPath
	Body client.AccountRedirect
}

func (s *server) finishAccountSignIn(ctx context.Context, _ domain.Principal, in *finishAccountSignInInput) (state client.AccountSignedIn, err error) {
	account, err := s.Accounts.Get(in.Name)
	if err == nil {
		state.Done, err = account.FinishSignIn(ctx, in.Body.Redirect)
	}
	return state, err
}

package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func (s *server) channelRoutes() {
	route(s, huma.Operation{OperationID: "list-channels", Method: http.MethodGet, Path: "/channels", Summary: "List the chat channels and their health"}, s.listChannels)
	route(s, huma.Operation{
		OperationID: "add-channel", Method: http.MethodPost, Path: "/channels", Summary: "Add a chat channel, or change its keys",
		Description: "Settings go to the config and secrets to the vault. It connects without a restart.", DefaultStatus: http.StatusCreated,
	}, s.addChannel)
	route(s, huma.Operation{
		OperationID: "remove-channel", Method: http.MethodDelete, Path: "/channels/{name}", Summary: "Switch a chat channel off, and delete its secrets",
	}, s.removeChannel)
	route(s, huma.Operation{OperationID: "check-channels", Method: http.MethodPost, Path: "/channels/doctor", Summary: "Try each channel's credentials and settings"}, s.checkChannels)
	route(s, huma.Operation{OperationID: "list-channel-pairings", Method: http.MethodGet, Path: "/channels/pairings", Summary: "List senders who ask to talk"}, s.listChannelPairings)
	route(s, huma.Operation{
		OperationID: "approve-channel-pairing", Method: http.MethodPost, Path: "/channels/pairings/{code}/approve", Summary: "Make a sender one of a user's identities",
	}, s.approveChannelPairing)
	route(s, huma.Operation{
		OperationID: "reject-channel-pairing", Method: http.MethodPost, Path: "/channels/pairings/{code}/reject", Summary: "Refuse a sender",
	}, s.rejectChannelPairing)
}

func (s *server) listChannels(context.Context, domain.Principal, *struct{}) (client.List[domain.Channel], error) {
	return client.List[domain.Channel]{Items: s.Channels.List()}, nil
}

func (s *server) addChannel(_ context.Context, _ domain.Principal, in *struct{ Body domain.NewChannel }) (domain.Channel, error) {
	return s.AddChannel(in.Body)
}

type removeChannelInput struct {
	Name string `path:"name"`
}

func (s *server) removeChannel(_ context.Context, _ domain.Principal, in *removeChannelInput) (domain.Channel, error) {
	return s.RemoveChannel(in.Name)
}

func (s *server) checkChannels(ctx context.Context, _ domain.Principal, _ *struct{}) (client.List[domain.ChannelCheckup], error) {
	return client.List[domain.ChannelCheckup]{Items: s.Channels.Doctor(ctx)}, nil
}

func (s *server) listChannelPairings(ctx context.Context, _ domain.Principal, _ *struct{}) (client.List[domain.ChannelPairing], error) {
	waiting, err := s.Store.ChannelPairings(ctx)
	return client.List[domain.ChannelPairing]{Items: append([]domain.ChannelPairing{}, waiting...)}, err
}

type approveChannelPairingInput struct {
	Code string `path:"code"`
	Body client.PairedUser
}

func (s *server) approveChannelPairing(ctx context.Context, _ domain.Principal, in *approveChannelPairingInput) (domain.ChannelPairing, error) {
	return s.Channels.ApprovePairing(ctx, in.Code, in.Body.User)
}

type rejectChannelPairingInput struct {
	Code string `path:"code"`
}

func (s *server) rejectChannelPairing(ctx context.Context, _ domain.Principal, in *rejectChannelPairingInput) (domain.ChannelPairing, error) {
	return s.Channels.RejectPairing(ctx, in.Code)
}

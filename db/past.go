package db

import (
	"context"
	"time"

	"holdfast/internal/domain"
)

// originImport is the origin of turns that took place in another product.
const originImport domain.Origin = "import"

// PastConversation is history from another product.
type PastConversation struct {
	// OtherName is used if Name is taken.
	Name, OtherName string
	Label           string
	Source          string
	Labels          []domain.Label
	Turns           []PastExchange
}

// PastExchange is a message and its reply. Its key is unique for the source.
type PastExchange struct {
	Key, Message, Reply string
	// At is zero if it is not known.
	At time.Time
}

// AddPast writes the turns that who lacks as completed runs, all or none, and says where and how many.
// Nothing is happening now, so no trigger or subscriber hears of them.
// A conversation that has been reset or deleted since an earlier call does not come back.
func (s *Store) AddPast(ctx context.Context, who domain.Principal, past PastConversation) (name string, added int, err error) {
	err = s.Tx(ctx, func(tx *Tx) error {
		tx.triggers, added = nil, 0
		var missing []PastExchange
		var earlier domain.Run
		for _, turn := range past.Turns {
			if run, err := tx.FindRunByKey(ctx, who, past.Source, turn.Key); err == nil {
				earlier = run
			} else if domain.CodeOf(err) == domain.NotFound {
				missing = append(missing, turn)
			} else {
				return err
			}
		}
		if name = past.Name; earlier.ID != "" {
			name = earlier.Conversation
		}
		present, err := tx.FindConversation(ctx, who, name)
		switch {
		case err != nil && domain.CodeOf(err) != domain.NotFound:
			return err
		case earlier.ID != "" && present.ID != earlier.ConversationID:
			return nil
		case earlier.ID == "" && present.ID != "":
			name = past.OtherName
		}
		for _, turn := range missing {
			if err := tx.addExchange(ctx, who, name, past, turn); err != nil {
				return err
			}
		}
		if added, tx.steps = len(missing), nil; earlier.ID != "" || past.Label == "" {
			return nil
		}
		_, err = tx.ChangeSettings(ctx, who.ID, name, func(settings *domain.Settings) error {
			settings.Label = past.Label
			return nil
		})
		return err
	})
	return name, added, err
}

func (tx *Tx) addExchange(ctx context.Context, who domain.Principal, name string, past PastConversation, turn PastExchange) error {
	run, err := tx.CreateRun(ctx, who, NewRun{Conversation: name, Kind: domain.KindTurn, Origin: originImport, Source: past.Source, Key: turn.Key})
	if err != nil {
		return err
	}
	run.happenedAt = turn.At
	received := domain.Received{Message: domain.TextMessage(domain.RoleUser, turn.Message), Labels: past.Labels}
	if _, err := run.Append(ctx, NewStep{Type: domain.StepReceived, Data: received, Audience: domain.Everyone, Labels: past.Labels}); err != nil {
		return err
	}
	return run.Answer(ctx, turn.Reply)
}

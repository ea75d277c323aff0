package telegram_test

import (
	"os"
	"testing"

	"holdfast/internal/channels/channeltest"
	"holdfast/internal/channels/telegram"
	"holdfast/internal/channels/telegram/telegramtest"
	"holdfast/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestContract(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, telegram.Kind, func(t *testing.T) channeltest.Service { return telegramtest.New(t) })
}

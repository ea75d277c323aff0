package hub

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
	"holdfast/internal/vault"
)

const checkWithin = 10 * time.Second

// List describes the channels that are configured.
func (h *Hub) List() []domain.Channel {
	all, sections, enabled := []domain.Channel{}, h.Config().Channels.Chats(), h.current()
	for _, kind := range h.Kinds {
		if _, configured := sections[kind.Name]; !configured {
			continue
		}
		status := domain.Channel{State: domain.ChannelOff}
		if c := enabled[kind.Name]; c != nil {
			status = c.health.get()
		}
		status.Name, status.Title = kind.Name, kind.Title
		all = append(all, status)
	}
	return all
}

// Problems lists the channels that are degraded.
func (h *Hub) Problems(context.Context) (problems []domain.Problem) {
	for _, status := range h.List() {
		problem := domain.Problem{Component: "channels." + status.Name, Message: status.Problem}
		// The config reports a secret that does not resolve.
		if status.State == domain.ChannelDegraded && !slices.Contains(h.Config().Problems(), problem) {
			problems = append(problems, problem)
		}
	}
	return problems
}

// Doctor tries every enabled channel's credentials, and looks for settings that keep people out.
func (h *Hub) Doctor(ctx context.Context) []domain.ChannelCheckup {
	listed, enabled := h.List(), h.current()
	checkups := make([]domain.ChannelCheckup, len(listed))
	var checks sync.WaitGroup
	for i, status := range listed {
		checkups[i] = domain.ChannelCheckup{Channel: status, Findings: []string{}}
		if c := enabled[status.Name]; c != nil {
			checks.Go(func() { c.examine(ctx, &checkups[i]) })
		}
	}
	checks.Wait()
	return checkups
}

func (c *channel) examine(ctx context.Context, checkup *domain.ChannelCheckup) {
	find := func(format string, args ...any) {
		if finding := c.Scrubber.String(fmt.Sprintf(format, args...)); !slices.Contains(checkup.Findings, finding) {
			checkup.Findings = append(checkup.Findings, finding)
		}
	}
	for _, problem := range c.Config().Problems() {
		if problem.Component == "channels."+c.kind.Name {
			find("%s", problem.Message)
		}
	}
	if c.adapter == nil {
		find("%s", checkup.Problem)
		return
	}
	bounded, cancel := context.WithTimeout(ctx, checkWithin)
	defer cancel()
	var err error
	if checkup.Account, err = c.adapter.Check(bounded); err != nil {
		find("%v", redact.WithoutURL(err))
	} else if checkup.State == domain.ChannelDegraded {
		find("The credentials work, but receiving does not: %s", checkup.Detail)
	}
	for _, sender := range c.senders() {
		user, err := c.userOf(ctx, sender)
		if err == nil && user == "" {
			find("%s is allowed, but nothing says whose account it is. Add it to channels.%s.accounts, or approve the code that it gets.", sender, c.kind.Name)
		} else if _, err := c.Store.Principal(ctx, user); err != nil {
			find("%s cannot talk: %s", sender, domain.MessageOf(err))
		}
	}
}

func (c *channel) senders() []string {
	return slices.Concat(c.access.AllowedUsers, slices.Sorted(maps.Keys(c.access.Accounts)))
}

// accountsOf lists a user's ids on the channel.
func (c *channel) accountsOf(ctx context.Context, user string) (own []string, err error) {
	senders := c.senders()
	linked, err := c.Store.Identities(ctx, user)
	if err != nil {
		return nil, err
	}
	for _, identity := range linked {
		if identity.Channel == c.kind.Name {
			senders = append(senders, identity.Identifier)
		}
	}
	for _, sender := range senders {
		if holder, err := c.userOf(ctx, sender); err != nil {
			return nil, err
		} else if holder == user && !slices.Contains(own, sender) {
			own = append(own, sender)
		}
	}
	return own, nil
}

// OwnChats lists a user's direct chats on every channel.
func (h *Hub) OwnChats(ctx context.Context, user string) (chats []domain.Target, err error) {
	enabled := h.current()
	for _, name := range slices.Sorted(maps.Keys(enabled)) {
		own, err := enabled[name].accountsOf(ctx, user)
		if err != nil {
			return nil, err
		}
		for _, id := range own {
			chats = append(chats, domain.Target{Channel: name, DM: id})
		}
	}
	return chats, nil
}

// Add writes a channel's keys to the config, and its secrets to the vault.
func (h *Hub) Add(files config.Options, secrets vault.Vault, added domain.NewChannel) (domain.Channel, error) {
	name := strings.ToLower(strings.TrimSpace(added.Name))
	if !h.knows(name) {
		var names []string
		for _, kind := range h.Kinds {
			names = append(names, kind.Name)
		}
		return domain.Channel{}, domain.Errorf(domain.Invalid, "There is no such channel. Choose one of %s.", strings.Join(names, ", "))
	}
	if err := Save(files, secrets, h.Scrubber, name, added); err != nil {
		return domain.Channel{}, err
	}
	h.mu.Lock()
	h.readFrom = nil
	h.mu.Unlock()
	for _, status := range h.List() {
		if status.Name == name {
			return status, nil
		}
	}
	return domain.Channel{Name: name, State: domain.ChannelConnecting}, nil
}

// Remove switches a channel off, and deletes the secrets that adding it put in the vault. It is safe to repeat.
func (h *Hub) Remove(files config.Options, secrets vault.Vault, name string) (domain.Channel, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	listed := h.List()
	i := slices.IndexFunc(listed, func(status domain.Channel) bool { return status.Name == name })
	if i < 0 {
		return domain.Channel{}, domain.Errorf(domain.NotFound, "No such channel is set up. `holdfast channels list` shows those that are.")
	}
	if _, err := configedit.Set(files, configedit.Change{Path: []string{"channels", name, "enabled"}, Value: false}); err != nil {
		return domain.Channel{}, domain.Errorf(domain.Invalid, "%s", h.Scrubber.String(err.Error()))
	}
	if now, err := config.Load(files); err == nil && now.Channels.Chats()[name].Enabled {
		return domain.Channel{}, domain.Errorf(domain.Conflict, "A variable of the gateway keeps channels.%s.enabled on. Unset it and restart.", name)
	}
	keys, _ := config.ChatSecrets(name)
	for _, key := range keys {
		for _, scope := range []string{scopeOf(name), "channel:integration:" + name} {
			if _, err := secrets.Remove(vault.Ref{Scope: scope, Key: vault.KeyFor(key)}); err != nil && domain.CodeOf(err) != domain.NotFound {
				return domain.Channel{}, err
			}
		}
	}
	return domain.Channel{Name: name, Title: listed[i].Title, State: domain.ChannelOff}, nil
}

func scopeOf(channel string) string { return "channel:" + channel + ":default" }

// Save is the part of Add that needs no hub.
func Save(files config.Options, secrets vault.Vault, scrubber *redact.Scrubber, name string, added domain.NewChannel) error {
	settings, refs := map[string]any{"enabled": true}, map[vault.Ref]string{}
	maps.Copy(settings, added.Settings)
	for key, value := range added.Secrets {
		ref, err := vault.ParseRef(scopeOf(name) + "/" + vault.KeyFor(key))
		if err != nil || strings.TrimSpace(value) == "" {
			return domain.Errorf(domain.Invalid, "A secret needs the name of its key, such as bot_token, and a value.")
		}
		scrubber.Add(value)
		settings[key], refs[ref] = "vault:"+ref.String(), value
	}
	var changes []configedit.Change
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		changes = append(changes, configedit.Change{Path: append([]string{"channels", name}, strings.Split(key, ".")...), Value: settings[key]})
	}
	// The config goes first, since it is what may be refused, and the old secret is then still there.
	if _, err := configedit.Set(files, changes...); err != nil {
		return domain.Errorf(domain.Invalid, "%s", scrubber.String(err.Error()))
	}
	for ref, value := range refs {
		if _, err := secrets.Set(ref, strings.TrimSpace(value)); err != nil {
			return err
		}
	}
	return nil
}

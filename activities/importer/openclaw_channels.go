package importer

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// clawChannel says how a section of OpenClaw's channels translates, as our key by theirs.
type clawChannel struct {
	secrets, plain map[string]string
	// variables may hold a secret instead, by our key.
	variables map[string]string
	// rooms is the key of the map of allowed groups.
	rooms string
}

var clawChannels = map[string]clawChannel{
	"telegram": {
		secrets: map[string]string{"botToken": "bot_token"}, plain: map[string]string{"apiRoot": "base_url"},
		variables: map[string]string{"bot_token": "TELEGRAM_BOT_TOKEN"}, rooms: "groups",
	},
	"discord": {secrets: map[string]string{"token": "bot_token"}, variables: map[string]string{"bot_token": "DISCORD_BOT_TOKEN"}},
	"slack": {
		secrets:   map[string]string{"botToken": "bot_token", "appToken": "app_token"},
		variables: map[string]string{"bot_token": "SLACK_BOT_TOKEN", "app_token": "SLACK_APP_TOKEN"}, rooms: "channels",
	},
	"matrix": {
		secrets: map[string]string{"accessToken": "access_token", "password": "password"}, plain: map[string]string{"homeserver": "homeserver", "userId": "user_id"},
		variables: map[string]string{"access_token": "MATRIX_ACCESS_TOKEN", "password": "MATRIX_PASSWORD"}, rooms: "groups",
	},
	"imessage": {},
}

func (o *openClaw) readChannels() error {
	channels := o.config.at("channels")
	for _, name := range channels.keys() {
		section := channels.at(name)
		shape, known := clawChannels[name]
		if !known && name != "defaults" {
			section.take()
			if name == "whatsapp" {
				o.skip(kindChannel, name, "OpenClaw signs in as a linked phone, and Holdfast uses Meta's Cloud API; see `holdfast channels add`")
			} else {
				o.skip(kindChannel, name, "Holdfast has no such channel")
			}
		} else if known {
			if err := o.readChannel(name, section, shape); err != nil {
				return err
			}
		}
	}
	return nil
}

// readChannel takes the default account, or else the first. The others are reported as unread.
func (o *openClaw) readChannel(name string, section node, shape clawChannel) error {
	account := "default"
	if ids := section.at("accounts").keys(); len(ids) > 0 && !slices.Contains(ids, account) && !section.at("botToken").or(section.at("token")).isSet() {
		account = ids[0]
	}
	at := func(keys ...string) node { return section.at("accounts", account).at(keys...).or(section.at(keys...)) }
	fields := map[string]any{}
	for theirs, ours := range shape.secrets {
		fields[ours] = o.secretFor(name+"."+ours, cmp.Or(o.secretText(at(theirs)), o.variable(shape.variables[ours])))
	}
	for theirs, ours := range shape.plain {
		fields[ours] = at(theirs).text()
	}
	if path := at("tokenFile").text(); path != "" && fields["bot_token"] == nil {
		token, err := file{from: o.pathOf(path)}.bytes()
		if err != nil {
			o.skip(kindChannel, name+"'s tokenFile", "%v", err)
		}
		fields["bot_token"] = o.secretFor(name+".bot_token", string(token))
	}
	policy := at("dmPolicy").or(at("dm", "policy")).text()
	if fields["pairing"] = policy != "allowlist" && policy != "disabled"; policy == "disabled" || at("dm", "enabled").isFalse() {
		fields["dm_allowed"] = false
	}
	rooms := at(shape.rooms).keys()
	if name == "discord" {
		for _, guild := range at("guilds").keys() {
			rooms = append(rooms, at("guilds", guild, "channels").keys()...)
		}
	}
	if !slices.Contains(rooms, "*") {
		fields["allowed_rooms"] = rooms
	}
	paired, err := o.pairedSenders(name, account)
	if err != nil {
		return err
	}
	var senders []string
	for _, sender := range slices.Concat(at("allowFrom").texts(), at("dm", "allowFrom").texts(), paired) {
		for _, prefix := range []string{name + ":", "tg:", "user:"} {
			sender = strings.TrimPrefix(sender, prefix)
		}
		if name == "telegram" && sender != "*" && strings.Trim(sender, "0123456789") != "" {
			o.skip(kindChannel, "telegram's sender "+sender, "a username can change hands, so pair that account again")
			continue
		}
		senders = append(senders, sender)
	}
	o.channel(name, fields, senders, !section.at("enabled").isFalse() && !at("enabled").isFalse())
	return nil
}

func (o *openClaw) pairedSenders(channel, account string) (senders []string, err error) {
	rows, err := o.state.rows("channel_pairing_allow_entries", "entry", "WHERE channel_key = ? AND account_id = ?", channel, account)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{channel, channel + "-" + account} {
		store, err := readDocument(filepath.Join(o.root, "credentials", name+"-allowFrom.json"))
		if err != nil {
			return nil, err
		}
		senders = append(senders, store.at("allowFrom").texts()...)
	}
	return append(senders, slices.Concat(rows...)...), nil
}

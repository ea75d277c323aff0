package mail

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"

	"holdfast/internal/domain"
)

// Query picks messages. All that is set must hold.
type Query struct {
	// Words must each be somewhere in the header or body.
	Words             string
	From, To, Subject string
	Unread            bool
	// Since and Before bound the time of arrival.
	Since, Before time.Time
	// After is a UID below those wanted.
	After uint32
}

// Search returns the UIDs that match in the open folder, oldest first.
func (m *Mailbox) Search(ctx context.Context, query Query) (uids []uint32, err error) {
	criteria := &imap.SearchCriteria{Text: strings.Fields(query.Words)}
	for name, value := range map[string]string{"From": query.From, "To": query.To, "Subject": query.Subject} {
		if value = OneLine(value); value != "" {
			criteria.Header = append(criteria.Header, imap.SearchCriteriaHeaderField{Key: name, Value: value})
		}
	}
	if query.Unread {
		criteria.NotFlag = []imap.Flag{imap.FlagSeen}
	}
	if query.After > 0 {
		criteria.UID = []imap.UIDSet{{{Start: imap.UID(query.After + 1)}}}
	}
	// IMAP compares whole days in a zone of the server's choosing, so ask for more and narrow it here.
	if !query.Since.IsZero() {
		criteria.Since = query.Since.UTC().AddDate(0, 0, -1)
	}
	if !query.Before.IsZero() {
		criteria.Before = query.Before.UTC().AddDate(0, 0, 2)
	}
	err = m.do(ctx, func() error {
		found, err := m.client.UIDSearch(criteria, nil).Wait()
		if err != nil {
			return err
		}
		all := found.AllUIDs()
		if len(all) > 0 && (!query.Since.IsZero() || !query.Before.IsZero()) {
			all, err = m.arrivedWithin(all, query)
		}
		for _, uid := range all {
			// "n:*" always includes the last message, even one below n.
			if uint32(uid) > query.After {
				uids = append(uids, uint32(uid))
			}
		}
		return err
	})
	slices.Sort(uids)
	return uids, err
}

func (m *Mailbox) arrivedWithin(uids []imap.UID, query Query) (kept []imap.UID, err error) {
	// Servers limit the length of a command.
	for batch := range slices.Chunk(uids, 900) {
		dated, err := m.client.Fetch(imap.UIDSetNum(batch...), &imap.FetchOptions{UID: true, InternalDate: true}).Collect()
		if err != nil {
			return nil, err
		}
		for _, one := range dated {
			if !one.InternalDate.Before(query.Since) && (query.Before.IsZero() || one.InternalDate.Before(query.Before)) {
				kept = append(kept, one.UID)
			}
		}
	}
	return kept, nil
}

// Stored is a message as the server keeps it.
type Stored struct {
	UID     uint32
	Arrived time.Time
	Unread  bool
	Size    int64
	// Raw is the message, or its beginning.
	Raw []byte
	// Cut is true if Raw stops at the limit that was asked for.
	Cut bool
}

// Fetch returns the first limit bytes of messages in the open folder, oldest first. Deleted ones are left out.
func (m *Mailbox) Fetch(ctx context.Context, limit int64, uids ...uint32) (messages []Stored, err error) {
	if len(uids) == 0 {
		return nil, nil
	}
	var wanted imap.UIDSet
	for _, uid := range uids {
		wanted.AddNum(imap.UID(uid))
	}
	err = m.do(ctx, func() error {
		fetched, err := m.client.Fetch(wanted, &imap.FetchOptions{
			UID: true, Flags: true, InternalDate: true, RFC822Size: true,
			BodySection: []*imap.FetchItemBodySection{{Peek: true, Partial: &imap.SectionPartial{Size: limit}}},
		}).Collect()
		for _, one := range fetched {
			if len(one.BodySection) > 0 {
				messages = append(messages, Stored{
					UID: uint32(one.UID), Arrived: one.InternalDate, Unread: !slices.Contains(one.Flags, imap.FlagSeen),
					Size: one.RFC822Size, Raw: one.BodySection[0].Bytes, Cut: one.RFC822Size > limit,
				})
			}
		}
		return err
	})
	slices.SortFunc(messages, func(a, b Stored) int { return cmp.Compare(a.UID, b.UID) })
	return messages, err
}

// Ref names a message for as long as its folder keeps its numbering.
type Ref struct {
	Folder        string
	Validity, UID uint32
}

// Get opens a message's folder and returns its first limit bytes.
func (m *Mailbox) Get(ctx context.Context, ref Ref, limit int64) (Stored, error) {
	folder, err := m.Open(ctx, ref.Folder)
	if err != nil {
		return Stored{}, err
	}
	if folder.Validity != ref.Validity {
		return Stored{}, domain.Errorf(domain.NotFound, "The server has renumbered that folder. Search again for the message's new id.")
	}
	found, err := m.Fetch(ctx, limit, ref.UID)
	if err != nil {
		return Stored{}, err
	}
	if len(found) == 0 {
		return Stored{}, domain.Errorf(domain.NotFound, "That message has been moved or deleted. Search again.")
	}
	return found[0], nil
}

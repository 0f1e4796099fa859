package conversation

import (
	"maps"
	"slices"

	"github.com/parley/parley/actors/chat"
)

func (s *state) edit(by *chat.Principal, edit *chat.Edit) error {
	leaving := edit.Name == nil && edit.Rules == nil && len(edit.Add) == 0 && !edit.Delete && slices.Equal(edit.Remove, []string{by.ID})
	switch {
	case by.ID != s.conversation.Owner && !leaving:
		return chat.ErrForbidden.Withf("only the conversation's owner may do this")
	case s.conversation.Type != chat.TypeGroup && (edit.Rules != nil || len(edit.Add)+len(edit.Remove) > 0):
		return chat.ErrInvalid.Withf("a bot conversation has one member for good, and no rules")
	case edit.Delete, leaving && len(s.members) == 1:
		s.delete(by)
		return nil
	}
	if err := s.addMembers(edit.Add); err != nil {
		return err
	}
	s.removeMembers(by, edit.Remove)
	if edit.Name != nil {
		s.amend().Name = *edit.Name
	}
	if edit.Rules != nil {
		s.amend().Rules = *edit.Rules
	}
	return nil
}

// amend returns the conversation's settings, ready to be changed.
func (s *state) amend() *chat.Conversation {
	if s.change.Conversation == nil {
		s.conversation = new(*s.conversation)
		s.change.Conversation = s.conversation
	}
	return s.conversation
}

func (s *state) addMembers(ids []string) error {
	if !slices.ContainsFunc(ids, func(id string) bool { return !s.members.Has(id) }) {
		return nil
	}
	members := make(chat.Members, len(s.members)+len(ids))
	maps.Copy(members, s.members)
	for _, id := range ids {
		members[id] = struct{}{}
	}
	if limit := s.env.Limits.GroupMembers; len(members) > limit {
		return chat.ErrInvalid.Withf("a group has at most %d members (limits.group_members)", limit)
	}
	for _, id := range ids {
		if !s.members.Has(id) {
			s.setMember(id, true)
		}
	}
	s.members = members
	return nil
}

func (s *state) removeMembers(by *chat.Principal, ids []string) {
	removed := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !s.members.Has(id) })
	if len(removed) == 0 {
		return
	}
	s.members = maps.Clone(s.members)
	for _, id := range removed {
		delete(s.members, id)
		s.setMember(id, false)
	}
	// In the log, a removal cannot be missed: a subscriber would see the gap.
	s.append(nil, &chat.Entry{Removed: removed})
	for _, run := range slices.Clone(s.open) {
		if !s.members.Has(run.User.ID) {
			s.stop(run, chat.ErrCancelled.Withf("the turn's user left the conversation"), by)
		}
	}
	// A rule's rights leave with its user, or the next owner could win them back by adding that user again.
	if lapsed := func(rule chat.Rule) bool { return !s.members.Has(rule.RunAs.ID) }; slices.ContainsFunc(s.conversation.Rules, lapsed) {
		s.amend().Rules = slices.DeleteFunc(slices.Clone(s.conversation.Rules), lapsed)
	}
	if !s.members.Has(s.conversation.Owner) {
		s.amend().Owner = slices.Min(slices.Collect(maps.Keys(s.members)))
	}
}

func (s *state) setMember(id string, member bool) {
	if s.change.Members == nil {
		s.change.Members = map[string]bool{}
	}
	s.change.Members[id] = member
	delete(s.change.Read, id)
}

// delete cancels the open runs and leaves a mark, so that the id is never used again.
func (s *state) delete(by *chat.Principal) {
	for _, run := range slices.Clone(s.open) {
		s.stop(run, chat.ErrCancelled.Withf("the conversation was deleted"), by)
	}
	for id := range s.members {
		s.setMember(id, false)
	}
	mark := s.amend()
	*mark = chat.Conversation{Key: mark.Key, Ref: mark.Ref, Type: mark.Type, Owner: mark.Owner, CreatedAt: mark.CreatedAt, Deleted: true}
	s.members, s.recent = nil, recent{}
	record := by.Audit("conversation.deleted", s.now, struct{}{})
	record.ConversationID = s.key.ID
	s.change.Audit = append(s.change.Audit, record)
}

func (s *state) markRead(userID string, seq int64) {
	if s.change.Read == nil {
		s.change.Read = map[string]int64{}
	}
	s.change.Read[userID] = max(s.change.Read[userID], min(seq, s.seq))
}

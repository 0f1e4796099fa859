package ws

// sidebarLine is the data of conversation_updated.
type sidebarLine struct {
	ConversationID int64 `json:"conversationId"`
	LastSeq        int64 `json:"lastSeq"`
	Removed        bool  `json:"removed,omitempty"`
}

// changed keeps only the latest news of each conversation, until the next flush.
func (s *socket) changed(id, lastSeq int64, removed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closing, s.feeds[id] != nil: // a feed reports its own end
		return
	case removed && s.lastRemoved == id: // the feed has just done so
		return
	case removed:
		s.lastRemoved = id
	case s.lastRemoved == id:
		s.lastRemoved = 0
	}
	s.keepLine(sidebarLine{id, lastSeq, removed})
	s.wake()
}

func (s *socket) keepLine(line sidebarLine) {
	if s.sidebar == nil {
		s.sidebar = map[int64]sidebarLine{}
	}
	s.sidebar[line.ConversationID] = line
}

// takeSidebar leaves the lines that an acknowledgement must precede.
func (s *socket) takeSidebar() map[int64]sidebarLine {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := s.sidebar
	if s.sidebar = nil; lines == nil {
		return nil
	}
	for id, l := range s.lanes {
		if line, ok := lines[id]; ok && l.acking {
			s.keepLine(line)
			delete(lines, id)
		}
	}
	return lines
}

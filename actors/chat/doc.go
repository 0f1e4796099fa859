// Package chat is Parley's vocabulary, and imports no other part of it.
//
// A conversation is an append-only log of [Entry] values. Edges send it a
// [Request], it stores a [Change], and only then publishes an [Update].
// [Cursor.Render] turns entries into the [Event] values that clients see, live
// and in a replay alike. A stored entry is never modified, so entries are
// shared between goroutines without locks.
package chat

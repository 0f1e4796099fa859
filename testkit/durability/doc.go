// Package durability tests, through real servers, that Parley loses nothing and repeats nothing.
package durability

// These tests do to the built server what a bad day does: they kill it and its agent, fill its disk, damage its
// database, and talk nonsense to it. They need Linux, for /proc and bubblewrap.
package faults

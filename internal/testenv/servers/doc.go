// Package servers starts the real programs that the delivery tests run against.
//
// It is for tests only. Every server listens on loopback, and stops when the
// test that started it ends. Run such tests through scripts/test-delivery.sh.
package servers

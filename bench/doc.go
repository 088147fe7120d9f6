// Package bench measures the tfrun binary against its speed targets. Run it
// with `make bench`, which prints a Markdown table.
//
// Each row generates a repository and lets its contenders take turns, round
// after round, so that a busy moment slows them alike. A turn starts in a fresh
// clone with an empty home folder; making those is not timed. All contenders
// share one engine, provider mirror, set of lock files and bucket, and reach
// only loopback. In most rows, a proxy makes each request take 50 ms.
//
// A missed target is a result. A contender that did not do the work is a failure.
package bench

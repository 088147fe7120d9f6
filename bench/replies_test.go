package bench

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

// A replyCache repeats an emulator's answer to a read, until a write could have changed it.
//
// A real bucket does its work on other machines. An emulator does it on the
// cores that are being measured, and takes longer the more objects it has.
type replyCache struct {
	emulator http.Handler
	// writing keeps reads from overlapping a write.
	writing sync.RWMutex

	mu sync.Mutex
	// byKey and byPrefix hold the replies about one object, and the listings.
	byKey, byPrefix map[string]replies
}

// replies are by the request's address.
type replies map[string]*httptest.ResponseRecorder

func newReplyCache(emulator http.Handler) *replyCache {
	return &replyCache{emulator: emulator, byKey: map[string]replies{}, byPrefix: map[string]replies{}}
}

func (c *replyCache) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		c.write(objectOf(r), func() { c.emulator.ServeHTTP(w, r) })
		return
	}
	c.writing.RLock()
	defer c.writing.RUnlock()
	query := r.URL.Query()
	query.Del("fields") // the storage library names them in random order, and the emulator sends all
	request := strings.Join([]string{r.Method, r.URL.Path, query.Encode(), r.Header.Get("Range")}, " ")
	c.mu.Lock()
	known := c.repliesFor(r)
	reply := known[request]
	c.mu.Unlock()
	if reply == nil {
		reply = answer(c.emulator, r)
		c.mu.Lock()
		known[request] = reply
		c.mu.Unlock()
	}
	send(w, reply)
}

func (c *replyCache) repliesFor(r *http.Request) replies {
	index, name := c.byKey, objectOf(r)
	if name == "" {
		index, name = c.byPrefix, r.URL.Query().Get("prefix")
	}
	if index[name] == nil {
		index[name] = replies{}
	}
	return index[name]
}

// write runs a change to the object at key.
func (c *replyCache) write(key string, change func()) {
	c.writing.Lock()
	defer c.writing.Unlock()
	change()
	delete(c.byKey, key)
	for end := range len(key) + 1 {
		delete(c.byPrefix, key[:end])
	}
}

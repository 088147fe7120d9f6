package bench

import (
	"cmp"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// roundTrip is what a distant network adds to each request.
const roundTrip = 50 * time.Millisecond

// A network lies between the contenders and the servers. It adds nothing until it is made distant.
type network struct {
	distant atomic.Bool
	// own counts tfrun's requests, and engines the engines'.
	own, engines atomic.Int64
	// throttled counts the answers of 429.
	throttled atomic.Int64
}

// delay spends half of the round trip on each way.
func (n *network) delay(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.UserAgent(), "Terraform") {
			n.engines.Add(1)
		} else {
			n.own.Add(1)
		}
		var oneWay time.Duration
		if n.distant.Load() {
			oneWay = roundTrip / 2
		}
		time.Sleep(oneWay)
		reply := answer(next, r)
		time.Sleep(oneWay)
		send(w, reply)
	})
}

// limitWrites refuses to write one name twice within a second, as Cloud Storage may.
func (n *network) limitWrites(next http.Handler) http.Handler {
	var written sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || !n.distant.Load() {
			next.ServeHTTP(w, r)
			return
		}
		if last, found := written.Load(objectOf(r)); found && time.Since(last.(time.Time)) < time.Second {
			n.throttled.Add(1)
			http.Error(w, `{"error": {"code": 429, "message": "The object exceeded the rate limit for object mutation operations."}}`, http.StatusTooManyRequests)
			return
		}
		reply := answer(next, r)
		if reply.Code == http.StatusOK {
			written.Store(objectOf(r), time.Now())
		}
		send(w, reply)
	})
}

func answer(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	h.ServeHTTP(reply, r)
	return reply
}

func send(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()) // the client reports its own failure
}

// objectOf returns the key that a request to Cloud Storage or S3 is about, or "" for a listing.
func objectOf(r *http.Request) string {
	_, path, isJSON := strings.Cut(r.URL.Path, "/storage/v1/b/")
	if !isJSON {
		_, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		return key
	}
	_, key, _ := strings.Cut(path, "/o/")
	return cmp.Or(key, r.URL.Query().Get("name"))
}

// serve runs a handler on loopback, and returns its address.
func (l *lab) serve(h http.Handler) string {
	server := httptest.NewServer(h)
	l.Cleanup(server.Close)
	return server.URL
}

// withoutPauses answers the look-ups of Google's provider, for a metadata server and for the user, with
// "not found". After a closed port it would try again with random pauses, which take longer than its plan.
func (l *lab) withoutPauses() (env []string) {
	address := l.serve(http.NotFoundHandler())
	return []string{"HTTPS_PROXY=" + address, "GCE_METADATA_HOST=" + strings.TrimPrefix(address, "http://")}
}

package runs

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const secret = "s3cret/token+="

func TestUploadPostsTheRun(t *testing.T) {
	received := make(chan *Run, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.Header.Get("Authorization") != "Bearer "+secret || r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("%s with %v", r.Method, r.Header)
		}
		received <- must(Parse(must(io.ReadAll(r.Body))))
	}))
	defer server.Close()
	if err := must(NewUploader(server.URL, secret)).Send(t.Context(), fixture()); err != nil || !reflect.DeepEqual(<-received, fixture()) {
		t.Errorf("the run did not arrive whole: %v", err)
	}
}

type answer struct {
	status              int
	header, value, body string
}

// script is a transport that opens no connection. It repeats its last answer.
type script struct {
	answers []answer
	start   time.Time
	urls    []string
	times   []time.Duration
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	a := s.answers[min(len(s.urls), len(s.answers)-1)]
	s.urls, s.times = append(s.urls, r.URL.String()), append(s.times, time.Since(s.start))
	if _, err := Parse(must(io.ReadAll(r.Body))); err != nil || a.status == 0 {
		return nil, errors.Join(err, errors.New("connection reset"))
	}
	return &http.Response{StatusCode: a.status, Header: http.Header{a.header: {a.value}}, Body: io.NopCloser(strings.NewReader(a.body)), Request: r}, nil
}

func sendTo(ctx context.Context, answers ...answer) (*script, error) {
	s := &script{answers: answers, start: time.Now()}
	uploader := must(NewUploader("https://runs.example/v1?key=hidden", secret))
	uploader.transport = s
	return s, uploader.Send(ctx, fixture())
}

func TestUploadRetries(t *testing.T) {
	const ms, retryAfter = time.Millisecond, "Retry-After"
	for name, c := range map[string]struct {
		answers []answer
		times   []time.Duration
		failure string
	}{
		"until it works": {[]answer{{status: 500}, {}, {status: 201}}, []time.Duration{0, 500 * ms, 1500 * ms}, ""},
		"a few times":    {[]answer{{status: 503}}, []time.Duration{0, 500 * ms, 1500 * ms, 3500 * ms}, "503"},
		"when told":      {[]answer{{429, retryAfter, "7", ""}, {502, retryAfter, "2", ""}, {status: 200}}, []time.Duration{0, 7000 * ms, 9000 * ms}, ""},
		"at a date":      {[]answer{{429, retryAfter, "Sat, 01 Jan 2000 00:00:30 GMT", ""}, {status: 200}}, []time.Duration{0, 30000 * ms}, ""},
		"not for hours":  {[]answer{{429, retryAfter, "7200", ""}}, []time.Duration{0}, "2h0m0s"},
		"not a refusal":  {[]answer{{status: 401, body: "bad token " + secret + "\x1b[2J"}}, []time.Duration{0}, `bad token [token]\x1b[2J`},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, err := sendTo(t.Context(), c.answers...)
			if !slices.Equal(s.times, c.times) || (err == nil) != (c.failure == "") {
				t.Errorf("%s: attempts at %v, %v", name, s.times, err)
			}
			if err != nil && (!strings.Contains(err.Error(), c.failure) || strings.Contains(err.Error(), secret) || strings.Contains(err.Error(), "hidden")) {
				t.Errorf("%s: want %q and no secret, got %v", name, c.failure, err)
			}
		})
	}
}

func TestAnInterruptEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if s, err := sendTo(ctx, answer{429, "Retry-After", "60", ""}); !errors.Is(err, context.DeadlineExceeded) || time.Since(s.start) != time.Second {
			t.Errorf("after %v: %v", time.Since(s.start), err)
		}
	})
}

func TestTheTokenStaysWithItsHost(t *testing.T) {
	for _, elsewhere := range []string{"https://other.example/", "https://sub.runs.example/", "https://runs.example:8443/", "http://runs.example/"} {
		s, err := sendTo(t.Context(), answer{307, "Location", elsewhere, ""}, answer{status: 200})
		if len(s.urls) != 1 || err == nil || !strings.Contains(err.Error(), elsewhere) {
			t.Errorf("%s: asked %v, %v", elsewhere, s.urls, err)
		}
	}
	if s, err := sendTo(t.Context(), answer{302, "Location", "/login", ""}, answer{status: 200}); len(s.urls) != 1 || err == nil {
		t.Errorf("a redirect that drops the run passed for success: %v", s.urls)
	}
	if s, err := sendTo(t.Context(), answer{308, "Location", "/v2", ""}, answer{status: 200}); err != nil || s.urls[1] != "https://runs.example/v2" {
		t.Errorf("a move on the same host: %v, %v", s.urls, err)
	}
}

// NewUploader sends nothing, so no address here is ever contacted.
func TestWhereATokenMayGo(t *testing.T) {
	for address, allowed := range map[string]bool{
		"https://runs.example": true, "http://localhost:8080/": true, "http://127.0.0.1/": true, "HTTP://[::1]/": true,
		"http://runs.example": false, "http://localhost.runs.example": false, "http://127.0.0.1.example": false, "http://192.0.2.1": false,
		"https://me:" + secret + "@runs.example": false, "https://me:pw@runs.example": false, "ftp://runs.example": false, "runs.example": false,
	} {
		if _, err := NewUploader(address, secret); (err == nil) != allowed || err != nil && (!isBadInput(err) || strings.Contains(err.Error(), secret)) {
			t.Errorf("%s: %v", address, err)
		}
	}
	if _, err := NewUploader("https://runs.example", secret+"\r\nX-More: 1"); err == nil || strings.Contains(err.Error(), secret) {
		t.Errorf("a token of two lines: %v", err)
	}
	if _, err := NewUploader("http://runs.example", ""); err != nil {
		t.Errorf("plain HTTP with no token: %v", err)
	}
}

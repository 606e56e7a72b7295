package arbor

import (
	"context"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
)

// System is Arbor in the comparison.
type System struct {
	*Server
	certFile string
	tree     Tree
}

var listPage = load.NewOperation(`{ resources(filter: {kinds: ["gadgets"]}, first: 500) { nodes { uid name revision spec } } }`)

// StartSystem runs `arbor dev` with default settings, over TLS, in an empty folder.
func (b Build) StartSystem(ctx context.Context, dir string) (*System, error) {
	certificate, err := load.NewCertificate(dir)
	if err != nil {
		return nil, err
	}
	server, err := b.Dev(ctx, dir, &certificate)
	if err != nil {
		return nil, err
	}
	if err := server.DefineTree(); err != nil {
		server.Stop()
		return nil, err
	}
	return &System{Server: server, certFile: certificate.CertFile}, nil
}

func (s *System) Plant(ctx context.Context, tree fixture.Tree) error {
	s.tree = Tree{tree, fixture.Organization}
	if err := s.Put(Organization(s.tree.Name)); err != nil {
		return err
	}
	return load.Each(ctx, load.Clients, tree.Widgets, func(i int) error { return s.Put(s.tree.Widget(i)) })
}

func (s *System) Create(i int) error { return s.Put(s.tree.Gadget(i)) }

// Settle does nothing, since Arbor must look after itself.
func (s *System) Settle(context.Context) error { return nil }

func (s *System) Get(i int) error { return s.Read(s.tree.GadgetPath(i)) }

func (s *System) WriteStatus(i int, status string) error {
	return s.SetStatus(s.tree.GadgetPath(i), status)
}

func (s *System) Page() error {
	return s.Send(listPage.With(`{}`), load.Contains(fixture.SpecKey, s.tree.PageSize()))
}

func (s *System) Tree(withSpecs bool) error { return s.ReadTree(s.tree, withSpecs) }

func (s *System) Clear(ctx context.Context) error {
	if err := s.Remove(ctx, s.tree.Path()); err != nil {
		return err
	}
	return s.ExpectCount(`{kinds: ["organizations", "widgets", "gadgets"]}`, 0)
}

func (s *System) Processes() (server, database []int, err error) {
	database, err = s.Postgres()
	return []int{s.Pid}, database, err
}

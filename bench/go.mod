module github.com/arbor-store/arbor/bench

go 1.26.0

// Package floor measures PostgreSQL alone, with pgbench in place of the server and its clients.
package floor

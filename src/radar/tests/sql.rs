//! Tables, columns and migration numbers.

use super::fixture::Edit::{Delete, Replace, Write};
use super::fixture::{Fixture, check, sites};

const SCHEMA: &str = r#"
        --- db/schema.sql
        CREATE TABLE users (id int PRIMARY KEY, email text, name text);
        CREATE TABLE orders (id int, user_id int, email text);
        --- db/migrations/0001_start.sql
        CREATE TABLE users (id int PRIMARY KEY, email text, name text);
        UPDATE users SET email = '';"#;
const NEXT: &str = "db/migrations/0002_next.sql";

#[test]
fn a_lost_column_breaks_the_queries_that_name_it() {
    let users = r#"
        --- queries/users.sql
        SELECT id,
          email -- BREAKS
        FROM public.Users;
        SELECT u."email" FROM users AS u JOIN orders o ON o.user_id = u.id; -- BREAKS
        SELECT o.email FROM users u JOIN orders o ON o.user_id = u.id;
        SELECT name FROM users WHERE id IN (SELECT user_id FROM orders WHERE email = 'a');
        SELECT name AS email, 'email' FROM users WHERE name = :email; -- email
        INSERT INTO users (id, email) VALUES (1, 'a'); -- BREAKS
        CREATE INDEX by_email ON users (email); -- BREAKS
        --- app.ts
        db.query(`UPDATE users
          SET email = ${email}`); // BREAKS
        db.query(`SELECT name FROM users WHERE name = ${email}`);
        db.query("select email from users where id = $1"); // BREAKS
        log("Select an email from users"); // SELECT email FROM users
        --- app.py
        run("SELECT id FROM users "
            "WHERE email = %s")  # BREAKS
        run("SELECT id FROM users WHERE name = %(email)s")
        --- App.java
        class App { String q = "SELECT id " +
          "FROM users ORDER BY email"; } // BREAKS
        --- app.rs
        fn all<'a>() { query(r"DELETE FROM users WHERE email = ?"); } // BREAKS
        "#;
    let repository = format!("{SCHEMA}{users}");
    check(&repository, &[Write(NEXT, "ALTER TABLE users DROP COLUMN email;")], &["users.email removed"]);
    check(
        &repository,
        &[Write(NEXT, "alter table users rename column email to mail;")],
        &["users.email renamed"],
    );
    check(&repository, &[Replace("db/schema.sql", "email text, ", "")], &["users.email removed"]);
    check(&repository, &[Replace("db/schema.sql", "email", "mail")], &["users.email renamed"]);
}

#[test]
fn a_lost_table_breaks_its_queries_and_foreign_keys() {
    let users = r#"
        --- report.sql
        SELECT * FROM orders, users; -- BREAKS
        WITH users AS (SELECT 1) SELECT * FROM users;
        SELECT users FROM old_users;
        CREATE TABLE notes (author int REFERENCES users (id)); -- BREAKS
        --- main.go
        package main
        const all = `SELECT count(*) FROM users` // BREAKS
        "#;
    let repository = format!("{SCHEMA}{users}");
    check(&repository, &[Write(NEXT, "DROP TABLE IF EXISTS users CASCADE;")], &["users removed"]);
    check(&repository, &[Write(NEXT, "ALTER TABLE users RENAME TO people;")], &["users renamed"]);
    check(&repository, &[Replace("db/schema.sql", "users", "people")], &["users renamed"]);
}

#[test]
fn what_leaves_the_schema_whole_raises_nothing() {
    let repository = format!("{SCHEMA}\n        --- all.sql\n        SELECT email FROM users;");
    for edit in [
        Write(
            NEXT,
            "ALTER TABLE users ADD COLUMN age int, ALTER COLUMN email DROP NOT NULL, DROP CONSTRAINT email;",
        ),
        Write(NEXT, "CREATE TABLE fresh (email text); DROP TABLE users; ALTER TABLE fresh RENAME TO users;"),
        Write(NEXT, "-- +goose Up\nSELECT 1;\n-- +goose Down\nDROP TABLE users;"),
        Write("db/migrations/0002_next.down.sql", "DROP TABLE users;"),
        Write("tests/teardown.sql", "DROP TABLE users;"),
        Replace("db/schema.sql", "email text", "email varchar(200)"),
        Replace("db/schema.sql", "email text, name text);", ""),
        Write("db/schema.sql", "C\0R\0E\0A\0T\0E\0 \0"),
        Delete("db/migrations/0001_start.sql"),
    ] {
        check(&repository, &[edit], &[]);
    }
}

#[test]
fn a_query_that_the_branch_mended_is_left_out() {
    let repository = format!("{SCHEMA}\n        --- all.sql\n        SELECT email FROM users;");
    check(
        &repository,
        &[Write(NEXT, "ALTER TABLE users DROP email;"), Replace("all.sql", "email", "name")],
        &[],
    );
}

#[test]
fn two_branches_may_not_take_one_migration_number() {
    for (theirs, ours, clashes) in [
        ("db/migrations/0002_vat.sql", "db/migrations/0002_roles.sql", true),
        ("db/migration/V2__vat.sql", "db/migration/V02__roles.sql", true),
        ("shop/migrations/0002_vat.py", "shop/migrations/0002_2fa.py", true),
        ("migrations/2_vat/up.sql", "migrations/2_roles/up.sql", true),
        ("db/migrations/0002_vat.sql", "db/migrations/0003_roles.sql", false),
        ("db/migrations/0002_vat.up.sql", "db/migrations/0002_vat.down.sql", false),
        ("db/migration/V2.1__vat.sql", "db/migration/V2.2__roles.sql", false),
        ("shop/migrations/0002_vat.py", "blog/migrations/0002_roles.py", false),
        ("docs/0002_vat.sql", "docs/0002_roles.sql", false),
    ] {
        let mut fixture = Fixture::new(SCHEMA);
        let found = sites(&fixture.add(&format!("--- {ours}\n")).edit(&[Write(theirs, "")]).breaks());
        assert_eq!(Vec::from_iter(found), Vec::from_iter(clashes.then(|| format!("{ours}:1"))));
    }
}

#[test]
fn a_table_of_another_schema_is_another_table() {
    let repository = r#"
        --- all.sql
        SELECT id FROM users;
        SELECT id FROM public.users;
        SELECT id FROM "audit"."users"; -- BREAKS
        "#;
    check(
        repository,
        &[Write(NEXT, "# It's unused.\nDROP TABLE `audit`.`users`;")],
        &["audit.users removed"],
    );
    let rebuild = "DROP TABLE audit.users; ALTER TABLE audit.fresh RENAME TO users;";
    check(&repository.replace("BREAKS", ""), &[Write(NEXT, rebuild)], &[]);
}

#[test]
fn a_dropped_materialized_view_is_found_after_a_raw_string_that_ends_in_a_backslash() {
    let repository = r#"
        --- db/migrations/0001_start.sql
        CREATE MATERIALIZED VIEW totals AS SELECT 1;
        --- app.rs
        const DRIVE: &str = r"C:\";
        fn all() { query("SELECT * FROM totals WHERE id = ?"); } // BREAKS
        "#;
    check(repository, &[Write(NEXT, "DROP MATERIALIZED VIEW totals;")], &["totals removed"]);
}

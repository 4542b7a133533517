// The stress driver's schema, operations and invariants.
//
// Every row names its batch and that batch's size, so a reader can tell a partial load by itself.
// Every write also enters a ledger in its own transaction, so an audit can tell a lost one.
#pragma once

#include "support/connection.h"
#include "support/random.h"

namespace restock::test::stress {

extern const char *const schema;

enum class Role { loader, writer, refresher, roller, reader, auditor };

struct Operation {
    std::string name;
    std::string sql; // one transaction; it raises XX999 if an invariant is broken
};

Operation next_operation(Role role, Random &random);

// Errors that concurrency, cancels and crashes may cause.
bool is_expected(Role role, const Operation &operation, const std::string &sqlstate);

extern const char *const audit;

} // namespace restock::test::stress

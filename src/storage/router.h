// Finds the leaf partition for a row.
#pragma once

#include "pg/locks.h"
#include "pg/types.h"

extern "C" {
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/partcache.h"
}

namespace restock {

// A table that becomes a range partition, or gets other bounds, only when the slow work is done.
struct Attachment {
    Oid parent;
    Oid table;
    PartitionBoundSpec *bound;
};

class Router {
public:
    static constexpr int no_leaf = -1;

    struct Leaf {
        Oid relid;
        bool under_default;
        bool is_attached = true;
    };

    // One key of one partitioned table, in terms of the root's columns.
    struct Key {
        int column; // from 0; -1 for an expression
        Expr *expression;
        ExprState *state;
        Oid type;
        int32 typmod;
    };

    // Takes ACCESS SHARE on the partitioned tables under the root, and no lock on leaves. A root
    // that is not partitioned is its own only leaf. Its own bound is not checked.
    // The attachments are to the root, whose key is then one integer, date or timestamp.
    Router(Relation root, LockBudget &locks, std::span<const Attachment> attachments = {});

    // In bound order, and then those not yet attached.
    std::span<const Leaf> leaves() const { return leaves_; }

    // Whether routing may run users' code: an expression, or an operator class of their own.
    bool runs_user_code() const { return runs_user_code_; }

    // The columns that routing reads, from 0.
    const Bitmapset *columns() const { return columns_; }

    // The position in leaves(), or no_leaf. value_of(const Key &, bool *is_null) gives a key.
    template <typename ValueOf>
    int route(ValueOf &&value_of)
    {
        Child at = top_;
        while (at.level != nullptr) {
            std::array<Datum, PARTITION_MAX_KEYS> values;
            std::array<bool, PARTITION_MAX_KEYS> nulls;
            Level &level = *at.level;
            for (size_t i = 0; i < level.keys.size(); i++)
                values[i] = value_of(level.keys[i], &nulls[i]);
            const int64 key = level.integer(values[0]);
            if (nulls[0] || key < level.recent_low || key > level.recent_high)
                at = find_child(level, values.data(), nulls.data());
            else
                at = level.recent;
        }
        return at.leaf;
    }

    // The same, for a row with the root's columns. Expressions leave their garbage in the context.
    int route(TupleTableSlot *row, ExprContext *context);

    // Call this once a leaf is locked. A partition attached since routing began has taken over some
    // of the default's keys, which raises 40001.
    void confirm(const Leaf &leaf) const;

    void close();

private:
    struct Level;
    struct Child {
        Level *level;
        int leaf;
    };
    struct Promised {
        int64 low;
        int64 high;
        Child child;
    };
    struct Level {
        PartitionKey key;
        PartitionBoundInfo bounds;
        Vector<Key> keys;
        Vector<Child> children;
        Vector<Promised> promised;
        bool integer_key;
        int key_length = SIZEOF_DATUM;
        // Loads come in runs, so remember which integer keys go where the last one went.
        int64 recent_low = 1;
        int64 recent_high = 0;
        Child recent;

        int64 integer(Datum value) const { return as_integer(as_stored(value, key_length)); }
    };

    struct Defaulted {
        Oid table;
        std::span<const Oid> partitions;
    };

    Child add(Relation table, bool under_default, LockBudget &locks);
    void promise(const Attachment &attachment, LockBudget &locks);
    void add_keys(Level &level, Relation table);
    static int find_partition(Level &level, Datum *values, bool *nulls);
    static Child find_child(Level &level, Datum *values, bool *nulls);

    Relation root_;
    PartitionDirectory directory_;
    Child top_;
    Vector<Leaf> leaves_;
    Vector<Defaulted> defaulted_;
    Bitmapset *columns_ = nullptr;
    bool runs_user_code_ = false;
};

// The user columns that an expression reads, from 0; all of them for a whole-row reference.
Bitmapset *columns_read(Node *expression, TupleDesc row_type);

} // namespace restock

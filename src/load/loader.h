// Publishes the records of files to one table or several.
#pragma once

#include "load/layout.h"
#include "publish/publication.h"

namespace restock {

struct TableLoad {
    Oid target;
    FileLayout *layout;
    PublishOptions options = {.mode = PublishMode::append};
    const char *exceptions_into = nullptr;
    const char *reject_limit = "10%";
};

struct LoadCounts {
    uint64 read;
    uint64 loaded;
    uint64 rejected;
    uint64 discarded; // by the format, or by a trigger
    std::optional<int64> batch;
};

// Records to keep for a bad file or a discard file; see load/set_aside.h.
struct SetAsideOptions {
    // This also tolerates rejects, up to the limit, where there is no rejects table.
    bool rejected = false;
    // Those that every table discards.
    bool discarded = false;
};

// Loads the tables in their order, each with its own pass over the records. So a table may come
// twice, or refer to an earlier one. For several, the input must be one that rereads.
Vector<LoadCounts> load_files(Input &input, std::span<const TableLoad> tables,
                              SetAsideOptions set_aside);

} // namespace restock

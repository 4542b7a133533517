// What a foreign table's options say about its file.
#pragma once

#include "load/layout.h"

namespace restock {

struct ExternalTable {
    Vector<InputFile> files;
    Encoding encoding;
    FileLayout *layout;
    const char *reject_limit = nullptr;
    bool runs_user_code = false;

    // The options are DefElems. Raises an error for any that is unknown or invalid.
    static ExternalTable from_options(const List *list);
    static ExternalTable of(Oid foreign_table);
};

} // namespace restock

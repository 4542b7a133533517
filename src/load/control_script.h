// A control file in the server: parsed, in its data's encoding, and with its names looked up.
#pragma once

#include "load/input.h"

#include "core/control_text.h"

namespace restock {

namespace ctl = core::control;

// Raises the error, with the place added to its message.
[[noreturn]] void raise_at(ctl::Place place, int sqlstate, const char *message);

// An argument that overrides one of the OPTIONS, unless it is NULL.
std::optional<uint64> count_arg(FunctionCallInfo fcinfo, int number);

class ControlScript {
public:
    // The current memory context owns the result. `file` replaces the first INFILE.
    static ControlScript &parse(const char *text, const char *file);

    // For files that the client streams, one for each input.
    static ControlScript &parse_for_client(const char *text, std::span<const char *const> names);

    // For a foreign table.
    static ControlScript &parse_for_scans(const char *text, const char *file);

    ctl::File &file() const { return *file_; }
    const Vector<InputFile> &inputs() const { return inputs_; }
    const Encoding &encoding() const { return *encoding_; }
    const ctl::Characters &characters() const { return characters_; }

    explicit ControlScript(const char *text);

private:
    InputFile locate(const ctl::Input &input) const;
    void add_input(InputFile input);
    void choose_encoding();

    ctl::File *file_;
    MemoryContextCallback release_;
    Vector<InputFile> inputs_;
    Encoding *encoding_ = nullptr;
    ctl::Characters characters_;
};

// Unlocked. InvalidOid if there is none and that is no error.
Oid find_table(const ctl::Table &table, bool missing_ok = false);

// The table's PARTITION, at any depth.
Oid find_partition(Oid table, const ctl::Name &name);

// The index from 0. Raises 42703.
int find_column(Relation table, const ctl::Name &name);

} // namespace restock

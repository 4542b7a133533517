#include "load/control_script.h"

#include "pg/catalog.h"
#include "pg/names.h"

extern "C" {
#include "mb/pg_wchar.h"
#include "parser/scansup.h"
}

namespace restock {
namespace {

constexpr std::pair<std::string_view, const char *> character_sets[] = {
    {"AL32UTF8", "UTF8"},
    {"US7ASCII", "UTF8"},
    {"WE8ISO8859P1", "LATIN1"},
    {"EE8ISO8859P2", "LATIN2"},
    {"SE8ISO8859P3", "LATIN3"},
    {"NEE8ISO8859P4", "LATIN4"},
    {"CL8ISO8859P5", "ISO_8859_5"},
    {"AR8ISO8859P6", "ISO_8859_6"},
    {"EL8ISO8859P7", "ISO_8859_7"},
    {"IW8ISO8859P8", "ISO_8859_8"},
    {"WE8ISO8859P9", "LATIN5"},
    {"NE8ISO8859P10", "LATIN6"},
    {"BLT8ISO8859P13", "LATIN7"},
    {"WE8ISO8859P15", "LATIN9"},
    {"EE8MSWIN1250", "WIN1250"},
    {"CL8MSWIN1251", "WIN1251"},
    {"WE8MSWIN1252", "WIN1252"},
    {"EL8MSWIN1253", "WIN1253"},
    {"TR8MSWIN1254", "WIN1254"},
    {"IW8MSWIN1255", "WIN1255"},
    {"AR8MSWIN1256", "WIN1256"},
    {"BLT8MSWIN1257", "WIN1257"},
    {"VN8MSWIN1258", "WIN1258"},
    {"TH8TISASCII", "WIN874"},
    {"CL8KOI8R", "KOI8R"},
    {"CL8KOI8U", "KOI8U"},
    {"RU8PC866", "WIN866"},
    {"JA16EUC", "EUC_JP"},
    {"JA16EUCTILDE", "EUC_JP"},
    {"JA16SJIS", "SJIS"},
    {"JA16SJISTILDE", "SJIS"},
    {"KO16KSC5601", "EUC_KR"},
    {"KO16MSWIN949", "UHC"},
    {"ZHS16CGB231280", "EUC_CN"},
    {"ZHS16GBK", "GBK"},
    {"ZHS32GB18030", "GB18030"},
    {"ZHT16BIG5", "BIG5"},
    {"ZHT16MSWIN950", "BIG5"},
    {"ZHT32EUC", "EUC_TW"},
};

const char *encoding_name(const ctl::File &file)
{
    const char *name = file.character_set.empty() ? "UTF8" : file.character_set.c_str();
    for (const auto &[oracles, servers] : character_sets)
        if (oracles == name)
            return servers;
    if (pg_char_to_encoding(name) < 0)
        raise_at(file.character_set_place, ERRCODE_FEATURE_NOT_SUPPORTED,
                 psprintf("character set %s is not supported", name));
    return name;
}

// In the order in which they are tried.
std::array<char *, 2> spellings(const ctl::Name &name)
{
    std::array both{pstrdup(name.text.c_str()), pstrdup(name.otherwise.c_str())};
    for (char *spelling : both)
        truncate_identifier(spelling, static_cast<int>(strlen(spelling)), false);
    return both;
}

} // namespace

void raise_at(ctl::Place place, int sqlstate, const char *message)
{
    // A long message may have been cut within a character.
    const int valid =
        pg_encoding_verifymbstr(GetDatabaseEncoding(), message, static_cast<int>(strlen(message)));
    ereport(
        ERROR, errcode(sqlstate),
        errmsg("control file line %d, column %d: %.*s", place.line, place.column, valid, message));
}

std::optional<uint64> count_arg(FunctionCallInfo fcinfo, int number)
{
    if (PG_ARGISNULL(number))
        return std::nullopt;
    if (PG_GETARG_INT64(number) < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("a number of records cannot be negative"));
    return PG_GETARG_INT64(number);
}

ControlScript::ControlScript(const char *text)
{
    ctl::Error error;
    file_ = ctl::parse(text, error);
    constexpr std::array sqlstates{ERRCODE_SYNTAX_ERROR, ERRCODE_FEATURE_NOT_SUPPORTED,
                                   ERRCODE_PROGRAM_LIMIT_EXCEEDED, ERRCODE_OUT_OF_MEMORY};
    if (file_ == nullptr)
        raise_at(error.place, sqlstates[std::to_underlying(error.kind)], error.message.data());
    release_ = {ctl::release, file_, nullptr};
    MemoryContextRegisterResetCallback(CurrentMemoryContext, &release_);
}

ControlScript &ControlScript::parse(const char *text, const char *file)
{
    ControlScript &script = *make<ControlScript>(text);
    for (ctl::Input &input : script.file_->inputs) {
        const bool replaced = file != nullptr && script.inputs_.empty();
        input.is_inline &= !replaced;
        script.add_input(replaced ? InputFile{InputFile::Place::server, file}
                                  : script.locate(input));
    }
    script.choose_encoding();
    return script;
}

ControlScript &ControlScript::parse_for_client(const char *text, std::span<const char *const> names)
{
    ControlScript &script = *make<ControlScript>(text);
    if (names.size() != script.file_->inputs.size())
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("client_files must have one name for each INFILE"));
    for (const char *name : names)
        script.add_input({InputFile::Place::client, name});
    script.file_->inputs[0].is_inline &= script.file_->inline_data.has_value();
    script.choose_encoding();
    return script;
}

ControlScript &ControlScript::parse_for_scans(const char *text, const char *file)
{
    ControlScript &script = parse(pstrdup(text), file);
    // A scan that stopped at DISCARDMAX would give part of an answer.
    script.file_->options.discard_limit = ctl::unlimited;
    for (const ctl::Table &clause : script.file_->tables)
        for (const ctl::Field &field : clause.fields)
            if (field.sequence_from != ctl::Field::SequenceFrom::number)
                raise_at(field.name.place, ERRCODE_FEATURE_NOT_SUPPORTED,
                         "an external table cannot have a SEQUENCE from MAX or COUNT");
    return script;
}

InputFile ControlScript::locate(const ctl::Input &input) const
{
    if (input.is_inline && file_->inline_data)
        return {InputFile::Place::memory, "BEGINDATA", *file_->inline_data};
    if (input.file.empty())
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the control file has no data to load"),
                errhint("Pass the argument \"file\", or add INFILE or BEGINDATA."));
    return {InputFile::Place::server, input.file.c_str()};
}

void ControlScript::add_input(InputFile input)
{
    const ctl::RecordShape &shape = file_->inputs[inputs_.size()].shape;
    input.has_lines = shape.fixed_size == 0 && shape.terminator.bytes.empty();
    inputs_.push_back(input);
}

void ControlScript::choose_encoding()
{
    const char *name = encoding_name(*file_);
    // Data that has come as text is in the database's encoding, whatever it once was.
    if (inputs_.size() == 1 && inputs_[0].place == InputFile::Place::memory)
        name = GetDatabaseEncodingName();
    encoding_ = make<Encoding>(name);
    if (inputs_[0].place == InputFile::Place::memory)
        inputs_[0].content = encoding_->encode(inputs_[0].content);
    file_->for_each_literal([&](ctl::Literal &literal) {
        if (!literal.hexadecimal && !literal.bytes.empty())
            literal.bytes = encoding_->encode(literal.bytes);
    });

    characters_.hides_ascii = PG_ENCODING_IS_CLIENT_ONLY(encoding_->id());
    for (int first = 0x80; first <= 0xFF; first++) {
        const std::array<char, 4> character{static_cast<char>(first), 'A'};
        characters_.sizes[first] = pg_encoding_mblen(encoding_->id(), character.data());
    }
}

Oid find_table(const ctl::Table &table, bool missing_ok)
{
    const std::array<char *, 2> schemas =
        table.schema ? spellings(*table.schema) : std::array<char *, 2>{};
    for (char *schema : schemas)
        for (char *name : spellings(table.name))
            if (const Oid relid = RangeVarGetRelid(makeRangeVar(schema, name, -1), NoLock, true))
                return relid;
    if (!missing_ok)
        raise_at(table.name.place, ERRCODE_UNDEFINED_TABLE,
                 psprintf("table \"%s%s%s\" does not exist", table.schema ? schemas[0] : "",
                          table.schema ? "." : "", table.name.text.c_str()));
    return InvalidOid;
}

Oid find_partition(Oid table, const ctl::Name &name)
{
    const Vector<Oid> tree = self_and_descendants(table);
    for (const char *spelling : spellings(name)) {
        Vector<Oid> found;
        for (const Oid relid : tree) {
            const char *own = get_rel_name(relid);
            if (relid != table && own != nullptr && strcmp(own, spelling) == 0 &&
                get_rel_relispartition(relid))
                found.push_back(relid);
        }
        if (found.size() > 1)
            raise_at(name.place, ERRCODE_AMBIGUOUS_ALIAS,
                     psprintf("several partitions are named \"%s\"", spelling));
        if (!found.empty())
            return found[0];
    }
    raise_at(name.place, ERRCODE_UNDEFINED_TABLE,
             psprintf("\"%s\" has no partition \"%s\"", get_rel_name(table), name.text.c_str()));
}

int find_column(Relation table, const ctl::Name &name)
{
    for (const char *spelling : spellings(name))
        if (const int column = find_column(RelationGetDescr(table), spelling); column >= 0)
            return column;
    raise_at(name.place, ERRCODE_UNDEFINED_COLUMN,
             psprintf("column \"%s\" of relation \"%s\" does not exist", name.text.c_str(),
                      RelationGetRelationName(table)));
}

} // namespace restock

#include "mview/determinism.h"

#include "pg/catalog.h"
#include "pg/dependencies.h"
#include "pg/trees.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "commands/proclang.h"
#include "common/hashfn.h"
#include "common/keywords.h"
#include "parser/parse_coerce.h"
#include "parser/scanner.h"
#include "utils/catcache.h"
}

namespace restock {
namespace {

bool is_one_of(const char *word, std::initializer_list<const char *> words)
{
    return std::ranges::any_of(words, [&](const char *other) { return strcmp(word, other) == 0; });
}

bool is_date_or_time(Oid type)
{
    return TypeCategory(type) == TYPCATEGORY_DATETIME || type == INTERVALOID;
}

bool reads_clock(const FormData_pg_proc *function)
{
    const char *name = NameStr(function->proname);
    if (is_one_of(name, {"now", "transaction_timestamp", "statement_timestamp"}))
        return true;
    // A time with a zone takes today's offset.
    return (strcmp(name, "age") == 0 && function->pronargs == 1) ||
           (function->prorettype == TIMETZOID &&
            function->proargtypes.values[0] != TIMESTAMPTZOID &&
            is_one_of(name, {"timetz", "timezone"}));
}

// The server's stable functions that depend only on the settings that a view stores.
bool depends_on_stored_settings(const FormData_pg_proc *function)
{
    const std::string_view name = NameStr(function->proname);
    const Oid *types = function->proargtypes.values;
    if (name.starts_with("pg_") || name.starts_with("reg"))
        return false;
    return std::any_of(types, types + function->pronargs, is_date_or_time) ||
           is_date_or_time(function->prorettype) || name.starts_with("json") ||
           name.ends_with("_in") || name.ends_with("_out") ||
           is_one_of(name.data(),
                     {"to_char", "to_number", "concat", "concat_ws", "format", "textanycat",
                      "anytextcat", "array_to_string", "to_json", "to_jsonb", "row_to_json",
                      "array_to_json", "quote_literal", "quote_nullable", "money", "numeric",
                      "length", "convert_from", "convert_to"});
}

// The words of a function's body, by the server's own lexer.
Vector<const char *> words_in(const char *body)
{
    Vector<const char *> words;
    core_yy_extra_type state;
    core_yyscan_t scanner = scanner_init(body, &state, &ScanKeywords, ScanKeywordTokens);
    state.escape_string_warning = false;
    constexpr int identifier = 258; // IDENT, which scanner.h fixes but does not declare
    core_YYSTYPE value;
    YYLTYPE location = 0;
    while (const int token = core_yylex(&value, &location, scanner)) {
        if (token == identifier)
            words.push_back(value.str);
        else if (token >= ScanKeywordTokens[0] &&
                 std::find(ScanKeywordTokens, ScanKeywordTokens + ScanKeywords.num_keywords,
                           token) != ScanKeywordTokens + ScanKeywords.num_keywords)
            words.push_back(value.keyword);
    }
    scanner_finish(scanner);
    return words;
}

class Inspector {
public:
    Determinism inspect(Query *query)
    {
        for_each_node(as_node(query), [&](Node *node) { inspect_node(node); });
        if (makes_text_)
            for (const Oid type : enums_)
                hash_labels(type);
        return result_;
    }

private:
    void inspect_node(Node *node)
    {
        if (IsA(node, SQLValueFunction))
            result_.varies =
                is_date_or_time(exprType(node)) ? "depends on the clock" : "depends on the session";
        else if (IsA(node, TableSampleClause))
            result_.varies = "samples a table";
        else if (IsA(node, Query) && castNode(Query, node)->rowMarks != NIL)
            result_.varies = "locks rows";
        else if (IsA(node, Var) && castNode(Var, node)->varattno < 0)
            result_.varies = "reads a system column";
        makes_text_ |= IsA(node, CoerceViaIO);
        if (IsA(node, Var) || IsA(node, Const) || IsA(node, FuncExpr) || IsA(node, CoerceViaIO))
            result_.uses_locale |= exprType(node) == MONEYOID;
        if ((IsA(node, Var) || IsA(node, Const)) && !enums_.contains(exprType(node)))
            note_enums_in(exprType(node));
        check_functions_in_node(
            node,
            [](Oid function, void *self) {
                static_cast<Inspector *>(self)->inspect_function(function);
                return false;
            },
            this);
    }

    void note_enums_in(Oid type)
    {
        if (type < FirstNormalObjectId)
            return;
        type = getBaseType(type);
        if (type_is_enum(type))
            enums_.push_back(type);
        else if (type_is_array(type))
            note_enums_in(get_element_type(type));
    }

    void hash_labels(Oid type)
    {
        scan_catalog(EnumRelationId, EnumTypIdSortOrderIndexId, Anum_pg_enum_enumtypid, type,
                     [&](HeapTuple row, TupleDesc) {
                         hash(NameStr(form_of<Form_pg_enum>(row)->enumlabel));
                     });
    }

    void inspect_function(Oid oid)
    {
        if (functions_.contains(oid))
            return;
        check_stack_depth();
        functions_.push_back(oid);
        HeapTuple row = copy_catalog_row(PROCOID, ObjectIdGetDatum(oid));
        const auto *function = form_of<Form_pg_proc>(row);
        const char *name = NameStr(function->proname);
        const bool built_in = oid < FirstNormalObjectId;
        makes_text_ |= function->provolatile != PROVOLATILE_IMMUTABLE || !built_in;
        result_.uses_locale |=
            !built_in || is_one_of(name, {"to_char", "to_number", "to_date", "to_timestamp"});

        if (function->provolatile == PROVOLATILE_VOLATILE)
            result_.varies = psprintf("calls the volatile function %s()", name);
        else if (function->provolatile == PROVOLATILE_STABLE && built_in && reads_clock(function))
            result_.varies = psprintf("depends on the clock, through %s()", name);
        else if (function->provolatile == PROVOLATILE_STABLE &&
                 !(built_in && depends_on_stored_settings(function)))
            result_.untracked =
                psprintf("calls %s(), which is not immutable and may read tables", name);
        if (!built_in)
            inspect_users_function(row);
    }

    // IMMUTABLE is a promise that is often broken, and says nothing of what the function calls.
    void inspect_users_function(HeapTuple row)
    {
        const auto *function = form_of<Form_pg_proc>(row);
        hash(psprintf("%u %u %d", function->oid, function->prolang, function->proisstrict));
        const char *body = "";
        for (const AttrNumber column : {Anum_pg_proc_probin, Anum_pg_proc_prosqlbody,
                                        Anum_pg_proc_proargdefaults, Anum_pg_proc_prosrc}) {
            bool is_null = false;
            const Datum stored = SysCacheGetAttr(PROCOID, row, column, &is_null);
            body = is_null ? "" : TextDatumGetCString(stored);
            hash(body);
        }
        bool no_settings = false;
        const Datum settings = SysCacheGetAttr(PROCOID, row, Anum_pg_proc_proconfig, &no_settings);
        if (!no_settings)
            hash(OidOutputFunctionCall(F_ARRAY_OUT, settings));

        if (function->prokind == PROKIND_AGGREGATE)
            inspect_aggregate(function->oid);
        inspect_dependencies(function);
        if (function->prolang == SQLlanguageId ||
            function->prolang == get_language_oid("plpgsql", true))
            inspect_body(function, words_in(body));
    }

    // CREATE OR REPLACE AGGREGATE may change nothing in pg_proc, and built-in support functions
    // leave no dependency.
    void inspect_aggregate(Oid oid)
    {
        HeapTuple row = copy_catalog_row(AGGFNOID, ObjectIdGetDatum(oid));
        const auto *aggregate = form_of<Form_pg_aggregate>(row);
        hash(psprintf("%u %u %u %u %u %u %u %u", aggregate->aggtransfn, aggregate->aggfinalfn,
                      aggregate->aggcombinefn, aggregate->aggmtransfn, aggregate->aggminvtransfn,
                      aggregate->aggmfinalfn, aggregate->aggsortop, aggregate->aggtranstype));
        for (const AttrNumber column :
             {Anum_pg_aggregate_agginitval, Anum_pg_aggregate_aggminitval}) {
            bool is_null = false;
            const Datum start = SysCacheGetAttr(AGGFNOID, row, column, &is_null);
            hash(is_null ? "" : psprintf("=%s", TextDatumGetCString(start)));
        }
    }

    // An aggregate's support functions, and whatever a standard SQL body names.
    void inspect_dependencies(const FormData_pg_proc *function)
    {
        if (!dependencies_of(ProcedureRelationId, function->oid, RelationRelationId).empty())
            reads_tables(function);
        for (const Oid callee :
             dependencies_of(ProcedureRelationId, function->oid, ProcedureRelationId))
            inspect_callee(function, callee);
    }

    // Goes by names alone, and so errs towards finding too much.
    void inspect_body(const FormData_pg_proc *function, std::span<const char *const> words)
    {
        bool after_from = false;
        for (size_t i = 0; i < words.size(); i++) {
            const Oid schema = i > 0 ? get_namespace_oid(words[i - 1], true) : InvalidOid;
            const bool names_table =
                after_from && (OidIsValid(RelnameGetRelid(words[i])) ||
                               OidIsValid(get_relname_relid(words[i], schema)) ||
                               OidIsValid(get_relname_relid(words[i], function->pronamespace)));
            if (names_table || strcmp(words[i], "execute") == 0)
                reads_tables(function);
            if (is_one_of(words[i], {"now", "current_date", "current_timestamp", "localtimestamp",
                                     "clock_timestamp", "statement_timestamp", "random",
                                     "current_setting", "current_user"}))
                result_.untracked =
                    psprintf("calls %s(), which uses %s", NameStr(function->proname), words[i]);
            after_from |= is_one_of(words[i], {"from", "table"});

            CatCList *namesakes = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(words[i]));
            for (int n = 0; n < namesakes->n_members; n++)
                inspect_callee(function, form_of<Form_pg_proc>(&namesakes->members[n]->tuple)->oid);
            ReleaseSysCacheList(namesakes);
        }
    }

    void inspect_callee(const FormData_pg_proc *caller, Oid callee)
    {
        if (callee < FirstNormalObjectId)
            return;
        if (func_volatile(callee) == PROVOLATILE_IMMUTABLE)
            inspect_function(callee);
        else
            reads_tables(caller);
    }

    void reads_tables(const FormData_pg_proc *function)
    {
        result_.untracked =
            psprintf("calls %s(), which may read tables", NameStr(function->proname));
    }

    void hash(const char *text) { result_.fingerprint = hash_text(result_.fingerprint, text); }

    Determinism result_;
    Vector<Oid> functions_;
    Vector<Oid> enums_;
    bool makes_text_ = false;
};

} // namespace

Determinism check_determinism(Query *query)
{
    return Inspector().inspect(query);
}

const char *clock_literal_in(Query *query, const char *sql)
{
    const char *found = nullptr;
    for_each_node(as_node(query), [&](Node *node) {
        if (!IsA(node, Const) || castNode(Const, node)->location < 0 ||
            TypeCategory(exprType(node)) != TYPCATEGORY_DATETIME)
            return;
        const char *literal = sql + castNode(Const, node)->location;
        literal += strspn(literal, "' ");
        for (const char *word : {"now", "today", "tomorrow", "yesterday"})
            if (pg_strncasecmp(literal, word, strlen(word)) == 0)
                found = psprintf("depends on the clock, through '%s'", word);
    });
    return found;
}

uint64 hash_text(uint64 seed, const char *text)
{
    return hash_bytes_extended(reinterpret_cast<const unsigned char *>(text),
                               static_cast<int>(strlen(text)), seed);
}

} // namespace restock

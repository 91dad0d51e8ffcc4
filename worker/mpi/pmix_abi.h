/* The part of the PMIx standard's binary interface that the server uses. libpmix.so.2 keeps it from
 * version 3 on, and declaring it here lets workerd be built without PMIx. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

typedef int pmix_status_t;

enum {
    PMIX_SUCCESS = 0,
    PMIX_ERROR = -1,
    PMIX_OPERATION_SUCCEEDED = -157
};

enum {
    PMIX_BOOL = 1,
    PMIX_STRING = 3,
    PMIX_UINT16 = 13,
    PMIX_UINT32 = 14,
    PMIX_INFO = 24,
    PMIX_DATA_ARRAY = 39,
    PMIX_PROC_RANK = 40,
};

#define PMIX_RANK_WILDCARD (UINT32_MAX - 1)

#define PMIX_APPNUM "pmix.appnum"
#define PMIX_APP_RANK "pmix.apprank"
#define PMIX_GLOBAL_RANK "pmix.grank"
#define PMIX_HOSTNAME "pmix.hname"
#define PMIX_JOBID "pmix.jobid"
#define PMIX_JOB_NUM_APPS "pmix.job.napps"
#define PMIX_JOB_SIZE "pmix.job.size"
#define PMIX_LOCALLDR "pmix.lldr"
#define PMIX_LOCAL_PEERS "pmix.lpeers"
#define PMIX_LOCAL_RANK "pmix.lrank"
#define PMIX_LOCAL_SIZE "pmix.local.size"
#define PMIX_MAX_PROCS "pmix.max.size"
#define PMIX_NODEID "pmix.nodeid"
#define PMIX_NODE_MAP "pmix.nmap"
#define PMIX_NODE_RANK "pmix.nrank"
#define PMIX_NSDIR "pmix.nsdir"
#define PMIX_NUM_NODES "pmix.num.nodes"
#define PMIX_PROC_DATA "pmix.pdata"
#define PMIX_PROC_MAP "pmix.pmap"
#define PMIX_RANK "pmix.rank"
#define PMIX_SERVER_NSPACE "pmix.srv.nspace"
#define PMIX_SERVER_RANK "pmix.srv.rank"
#define PMIX_SERVER_TMPDIR "pmix.srvr.tmpdir"
#define PMIX_SYSTEM_TMPDIR "pmix.sys.tmpdir"
#define PMIX_TDIR_RMCLEAN "pmix.tdir.rmclean"
#define PMIX_TMPDIR "pmix.tmpdir"
#define PMIX_UNIV_SIZE "pmix.univ.size"

typedef struct {
    char nspace[256];
    uint32_t rank;
} pmix_proc_t;

typedef struct {
    uint16_t type;
    size_t size;
    void *array;
} pmix_data_array_t;

typedef struct {
    uint16_t type;
    union {
        bool flag;
        char *string;
        uint16_t uint16;
        uint32_t uint32, rank;
        pmix_data_array_t *darray;
        void *largest[3];
    } data;
} pmix_value_t;

typedef struct {
    char key[512];
    uint32_t flags;
    pmix_value_t value;
} pmix_info_t;

typedef void (*pmix_op_cbfunc_t)(pmix_status_t status, void *context);
typedef void (*pmix_modex_cbfunc_t)(pmix_status_t status, const char *data, size_t size,
                                    void *context, void (*release)(void *), void *released);

typedef struct {
    pmix_status_t (*client_connected)(const pmix_proc_t *, void *, pmix_op_cbfunc_t, void *);
    pmix_status_t (*client_finalized)(const pmix_proc_t *, void *, pmix_op_cbfunc_t, void *);
    pmix_status_t (*abort)(const pmix_proc_t *, void *, int, const char *, pmix_proc_t *, size_t,
                           pmix_op_cbfunc_t, void *);
    pmix_status_t (*fence_nb)(const pmix_proc_t *, size_t, const pmix_info_t *, size_t, char *,
                              size_t, pmix_modex_cbfunc_t, void *);
    void *others[124]; /* each release reads as many as it knows of */
} pmix_server_module_t;

const char *PMIx_Error_string(pmix_status_t status);
pmix_status_t PMIx_generate_regex(const char *nodes, char **map);
pmix_status_t PMIx_generate_ppn(const char *ranks, char **map);
pmix_status_t PMIx_server_init(pmix_server_module_t *module, pmix_info_t *infos, size_t count);
pmix_status_t PMIx_server_register_nspace(const char *nspace, int local_ranks, pmix_info_t *infos,
                                          size_t count, pmix_op_cbfunc_t done, void *context);
pmix_status_t PMIx_server_register_client(const pmix_proc_t *proc, uid_t uid, gid_t gid,
                                          void *object, pmix_op_cbfunc_t done, void *context);
pmix_status_t PMIx_server_setup_fork(const pmix_proc_t *proc, char ***env);

#include "worker/mpi/pmix_layout.h"

#include <stdio.h>

void infos_add(infos_t *self, const char *key, pmix_value_t value)
{
    VECTOR_PUSH(*self, (pmix_info_t){.value = value});
    snprintf(self->at[self->count - 1].key, sizeof self->at->key, "%s", key);
}

static void ranks_add(bytes_t *text, const char *before, const world_node_t *node)
{
    for (uint32_t i = 0; i < node->count; i++)
        bytes_format(text, "%s%u", i ? "," : before, node->first + i);
}

char *pmix_layout_nodes(const world_t *world)
{
    bytes_t text = {0};

    for (size_t i = 0; i < world->nodes.count; i++)
        bytes_format(&text, "%s%s", i ? "," : "", world->nodes.at[i].name);
    return (char *)text.at;
}

char *pmix_layout_ranks(const world_t *world)
{
    bytes_t text = {0};

    for (size_t i = 0; i < world->nodes.count; i++)
        ranks_add(&text, i ? ";" : "", &world->nodes.at[i]);
    return (char *)text.at;
}

static void rank_describe(const world_t *world, uint32_t node_number, uint32_t rank, infos_t *infos)
{
    const world_node_t *node = &world->nodes.at[node_number];
    infos_t own = {0};

    INFO_ADD(&own, PMIX_RANK, PMIX_PROC_RANK, rank, rank);
    INFO_ADD(&own, PMIX_GLOBAL_RANK, PMIX_PROC_RANK, rank, rank);
    INFO_ADD(&own, PMIX_APP_RANK, PMIX_PROC_RANK, rank, rank);
    INFO_ADD(&own, PMIX_APPNUM, PMIX_UINT32, uint32, 0);
    INFO_ADD(&own, PMIX_LOCAL_RANK, PMIX_UINT16, uint16, (uint16_t)(rank - node->first));
    INFO_ADD(&own, PMIX_NODE_RANK, PMIX_UINT16, uint16, (uint16_t)(rank - node->first));
    INFO_ADD(&own, PMIX_NODEID, PMIX_UINT32, uint32, node_number);
    INFO_ADD(&own, PMIX_HOSTNAME, PMIX_STRING, string, node->name);

    pmix_data_array_t array = {.type = PMIX_INFO, .size = own.count, .array = own.at};

    INFO_ADD(infos, PMIX_PROC_DATA, PMIX_DATA_ARRAY, darray, mem_copy(&array, sizeof array));
}

void pmix_layout_describe(const world_t *world, const char *folder, infos_t *infos)
{
    const world_node_t *own = world_own_node(world);
    bytes_t peers = {0};

    ranks_add(&peers, "", own);
    INFO_ADD(infos, PMIX_JOBID, PMIX_STRING, string, world->name);
    INFO_ADD(infos, PMIX_UNIV_SIZE, PMIX_UINT32, uint32, world->size);
    INFO_ADD(infos, PMIX_JOB_SIZE, PMIX_UINT32, uint32, world->size);
    INFO_ADD(infos, PMIX_MAX_PROCS, PMIX_UINT32, uint32, world->size);
    INFO_ADD(infos, PMIX_JOB_NUM_APPS, PMIX_UINT32, uint32, 1);
    INFO_ADD(infos, PMIX_APPNUM, PMIX_UINT32, uint32, 0);
    INFO_ADD(infos, PMIX_NUM_NODES, PMIX_UINT32, uint32, (uint32_t)world->nodes.count);
    INFO_ADD(infos, PMIX_LOCAL_SIZE, PMIX_UINT32, uint32, own->count);
    INFO_ADD(infos, PMIX_LOCAL_PEERS, PMIX_STRING, string, (char *)peers.at);
    INFO_ADD(infos, PMIX_LOCALLDR, PMIX_PROC_RANK, rank, own->first);
    INFO_ADD(infos, PMIX_TMPDIR, PMIX_STRING, string, (char *)folder);
    INFO_ADD(infos, PMIX_NSDIR, PMIX_STRING, string, (char *)folder);
    INFO_ADD(infos, PMIX_TDIR_RMCLEAN, PMIX_BOOL, flag, true);
    for (uint32_t node = 0; node < world->nodes.count; node++)
        for (uint32_t i = 0; i < world->nodes.at[node].count; i++)
            rank_describe(world, node, world->nodes.at[node].first + i, infos);
}

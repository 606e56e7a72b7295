// Command controller makes every Task ready, with controller-runtime. It takes -kubeconfig and -workers.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var taskKind = schema.GroupVersionKind{Group: "example.dev", Version: "v1", Kind: "Task"}

// readyPatch needs no resourceVersion, so a stale cache never makes it fail.
const readyPatch = `{"status":{"observedGeneration":%d,"conditions":[{"type":"Ready","status":"True","reason":"Reconciled"}]}}`

func main() {
	workers := flag.Int("workers", 1, "how many tasks to work on at once")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(*workers); err != nil {
		log.Fatal(err)
	}
}

func run(workers int) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	config.QPS = -1 // No limit.
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Metrics: server.Options{BindAddress: "0"},
		Cache:   cache.Options{DefaultTransform: cache.TransformStripManagedFields(), DefaultUnsafeDisableDeepCopy: new(true)},
		Client:  client.Options{Cache: &client.CacheOptions{Unstructured: true}, FieldValidation: metav1.FieldValidationIgnore},
	})
	if err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(manager).
		For(newTask(), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(reconciler{manager.GetClient()})
	if err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

func newTask() *unstructured.Unstructured {
	task := &unstructured.Unstructured{}
	task.SetGroupVersionKind(taskKind)
	return task
}

type reconciler struct{ client client.Client }

// Reconcile reads a task from the cache, and patches its status in the form that is answered with metadata alone.
func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	task := newTask()
	if err := r.client.Get(ctx, request.NamespacedName, task); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: task.GetName()}}
	target.SetGroupVersionKind(taskKind)
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, readyPatch, task.GetGeneration()))
	return reconcile.Result{}, r.client.Status().Patch(ctx, target, patch)
}
